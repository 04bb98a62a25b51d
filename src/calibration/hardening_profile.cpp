#include "calibration/hardening_profile.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

#include "calibration/hardening_edges.hpp"

namespace ctrecon::hardening {
namespace {

/// Returns the air that is connected to the slice's border, which leaves out the object's holes.
Flags air_around(const Flags& object) {
  const Index nx = object.rows();
  Flags air = Flags::Constant(nx, object.cols(), true);
  air.block(1, 1, nx - 2, object.cols() - 2) = false;
  std::vector<Index> front;
  front.reserve(air.size());
  for (Index i = 0; i < air.size(); ++i) {
    if (air(i)) front.push_back(i);
  }
  while (!front.empty()) {
    const Index i = front.back();
    front.pop_back();
    for (const Index next : {i - nx, i - 1, i + 1, i + nx}) {
      if (next < 0 || next >= air.size() || air(next) || object(next)) continue;
      air(next) = true;
      front.push_back(next);
    }
  }
  return air;
}

/// Returns each voxel's chamfer distance from the air around the object, in voxels.
Image depths_in(const Flags& object) {
  Image depth = (!air_around(object)).cast<float>() * static_cast<float>(object.rows());
  // Each pass carries the distance forward and then turns the image by 180 degrees.
  for (int pass = 0; pass < 2; ++pass) {
    for (Index y = 1; y + 1 < depth.cols(); ++y) {
      for (Index x = 1; x + 1 < depth.rows(); ++x) {
        const float straight = std::min(depth(x - 1, y), depth(x, y - 1)) + 1;
        const float diagonal = std::min(depth(x - 1, y - 1), depth(x + 1, y - 1)) + std::numbers::sqrt2_v<float>;
        depth(x, y) = std::min({depth(x, y), straight, diagonal});
      }
    }
    depth.reverseInPlace();
  }
  return depth;
}

/// Fits a slope at each depth to the differences between neighbours that are both `usable`, and sums the slopes up
/// to a profile. Unlike a mean of the values, that profile skips the steps between regions.
void add_profile(const Image& image, const Image& depth, const Flags& usable, ProfileSquares& sum) {
  Eigen::ArrayXd rises = Eigen::ArrayXd::Zero(static_cast<Index>(depth.maxCoeff()) + 1);
  Eigen::ArrayXd areas = rises;
  for (const Index stride : {Index{1}, image.rows()}) {
    for (Index i = stride; i < image.size(); ++i) {
      if (!usable(i) || !usable(i - stride)) continue;
      const double run = depth(i) - depth(i - stride);
      const auto bin = static_cast<Index>((depth(i) + depth(i - stride)) / 2);
      rises[bin] += run * (image(i) - image(i - stride));
      areas[bin] += run * run;
    }
  }
  if (!(areas.sum() > 0)) return;
  // This damps the slope of a contour that has too few voxels to average the noise.
  constexpr double kFewVoxels = 3;
  const Eigen::ArrayXd slopes = rises / (areas + kFewVoxels);
  Eigen::ArrayXd values(slopes.size());
  std::partial_sum(slopes.begin(), slopes.end(), values.begin());
  sum.values += (areas * (values - (areas * values).sum() / areas.sum()).square()).sum();
  sum.slopes += (areas * slopes.square()).sum();
}

}  // namespace

void ProfileChange::add(const PowerSlice& slice, const Curve& curve) {
  const Image image = slice.corrected_by(curve);
  const float level = material_level(image);
  if (!(level > 0)) return;
  const Flags object = image > kObjectShare * level;
  const auto over_its_mean = [&](const Image& values) -> Image {
    return values * (static_cast<float>(object.count()) / object.select(values, 0.0F).sum());
  };
  const Image depth = depths_in(object);
  const Flags usable = object && flat_voxels(slice, image, level);
  const Image corrected = over_its_mean(image);
  add_profile(corrected, depth, usable, left);
  add_profile(over_its_mean(slice.powers[0]) - corrected, depth, usable, removed);
}

}  // namespace ctrecon::hardening
