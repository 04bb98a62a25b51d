#include "calibration/metal_segments.hpp"

#include <array>
#include <cmath>

#include "base/sample_type.hpp"
#include "base/units.hpp"
#include "corrections/metal_copy.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// A voxel above the threshold is no metal if smoothing takes it far below. It is then noise, a streak, or a wire
/// that is too thin for the volume to show its shape.
bool is_metal_voxel(float value, float smoothed, float threshold) {
  return value > threshold && smoothed > 0.7F * threshold;
}

Box box_of_metal(const Array& first, const Array& smoothed, float threshold) {
  constexpr Index kMargin = 5;
  const Box all = whole(first.shape());
  const Box box = bounds_of_voxels(
      all, [&](Index x, Index y, Index z) { return is_metal_voxel(first(z, y, x), smoothed(z, y, x), threshold); });
  return box.empty() ? Box{{0, 1}, {0, 1}, {0, 1}} : widened(box, kMargin, all);
}

Box affordable(const Box& box, Index spare_bytes) {
  // At most three floats and seven bytes are held for each voxel.
  const Index missing = (3 * kFloatBytes + 7) * box.count() - spare_bytes;
  if (missing <= 0) return box;
  throw InputError(
      format_message("the dense parts lie so far apart that `metal` needs {} more host memory; raise `host_memory`",
                     format_bytes(round_up(missing, kMiB))));
}

/// Returns the attenuation of the metal near each voxel, which is the greatest within two voxels.
Array nearby_peaks(const Array& volume) {
  Array peaks = volume;
  dilate_volume(peaks);
  dilate_volume(peaks);
  return peaks;
}

/// Continues a prior outward along each radius, from just inside the field of view. An object that overfills the
/// detector would otherwise have a prior whose projection falls to 0 where the measured one does not. `bytes` holds
/// `box`, which is centered on the rotation axis.
void extend_radially(const Box& box, double field_radius, VoxelBytes& bytes) {
  const double middle = static_cast<double>(box.x.begin + box.x.end - 1) / 2;
  const double inner = std::max(field_radius - 3, 0.0);
  const double kept = inner + 1;
  const double outer = static_cast<double>(box.x.size()) / 2;
  std::vector<std::pair<Index, Index>> copies;
  for (Index y = box.y.begin; y < box.y.end; ++y) {
    for (Index x = box.x.begin; x < box.x.end; ++x) {
      const double radius = std::hypot(static_cast<double>(x) - middle, static_cast<double>(y) - middle);
      const auto inward = [&](Index i) {
        return std::lround(middle + (static_cast<double>(i) - middle) * inner / radius);
      };
      if (radius > kept && radius <= outer)
        copies.emplace_back(box.offset(x, y, 0), box.offset(inward(x), inward(y), 0));
    }
  }
  for_each_voxel({{0, 1}, {0, 1}, box.z}, [&](Index /*x*/, Index /*y*/, Index z) {
    std::uint8_t* const slice = &bytes[box.offset(box.x.begin, box.y.begin, z)];
    for (const auto& [to, from] : copies) slice[to] = slice[from];
  });
}

}  // namespace

MetalSegments::MetalSegments(const Array& first, const Array& smoothed, double threshold, Index spare_bytes)
    : threshold_(static_cast<float>(threshold)),
      box_(affordable(box_of_metal(first, smoothed, threshold_), spare_bytes)),
      first_(cropped(first, box_)) {
  VoxelBytes mask(first_.size());
  for_each_voxel(box_, [&](Index x, Index y, Index z) {
    mask[box_.offset(x, y, z)] = is_metal_voxel(first(z, y, x), smoothed(z, y, x), threshold_) ? 1 : 0;
  });
  voxels_ = std::count(mask.begin(), mask.end(), 1);
  squared_distances_ = squared_distances(mask, first_.shape());
  holes_ = holes_in(mask, first_.shape());
}

bool MetalSegments::is_clear(Index x, Index y, Index z) const {
  return !contains(x, y, z) || (squared_distances_[box_.offset(x, y, z)] > 9 && holes_[box_.offset(x, y, z)] == 0);
}

double MetalSegments::edge_width() const {
  // Each column holds the sum and the number of the voxels at one squared distance, and the last those at 10 to 16.
  constexpr int kBackground = 10;
  using Shells = Eigen::Array<double, 2, kBackground + 1>;
  const Shells shells =
      sum_over_voxels(whole(first_.shape()), Shells(Shells::Zero()), [&](Shells& sums, Index x, Index y, Index z) {
        const Index i = whole(first_.shape()).offset(x, y, z);
        const int square = squared_distances_[i];
        if (square <= 16 && holes_[i] == 0)
          sums.col(std::min(square, kBackground)) += Eigen::Array2d(first_.data()[i], 1);
      });
  const auto excess = [&](int square) {
    return shells(0, square) / shells(1, square) - shells(0, kBackground) / std::max(shells(1, kBackground), 1.0);
  };
  constexpr double kFaintestEdge = 0.025;  // of the metal's own excess
  int square = 1;
  for (int next = 2; next < kBackground; ++next) {
    if (shells(1, next) == 0) continue;
    if (excess(next) < kFaintestEdge * excess(0)) break;
    square = next;
  }
  return std::sqrt(square);
}

void MetalSegments::set_distance(MetalModel& model) const {
  std::array<std::uint8_t, 256> roots{};
  for (std::size_t square = 0; square < roots.size(); ++square)
    roots[square] = nearest_byte(MetalShape::kStepsPerVoxel * std::sqrt(static_cast<float>(square)));
  VoxelBytes distances(squared_distances_.size());
  std::transform(squared_distances_.begin(), squared_distances_.end(), distances.begin(),
                 [&](std::uint8_t square) { return roots[square]; });
  model.distance = {box_, distances};
  model.margin = edge_width() + 0.5;
}

float MetalSegments::prior_at(Index x, Index y, Index z, const Array& smoothed,
                              const MaterialLevels& levels) const {
  // Every ray through a bore also passes through the metal around it, so only the first volume knows what it holds.
  const bool is_hole = contains(x, y, z) && holes_[box_.offset(x, y, z)] != 0;
  const float value = is_hole ? first_.data()[box_.offset(x, y, z)] : levels.flattened(smoothed(z, y, x));
  return std::clamp(value, 0.0F, threshold_);
}

void MetalSegments::set_prior(const Array& smoothed, const MaterialLevels& levels, MetalModel& model) const {
  const Box all = largest_prior_box(smoothed.shape());
  const float scale = 255 / threshold_;
  VoxelBytes bytes(all.count());
  for_each_voxel(whole(smoothed.shape()), [&](Index x, Index y, Index z) {
    bytes[all.offset(x, y, z)] = nearest_byte(scale * prior_at(x, y, z, smoothed, levels));
  });
  extend_radially(all, static_cast<double>(smoothed.shape()[2]) / 2, bytes);
  const Box filled =
      bounds_of_voxels(all, [&](Index x, Index y, Index z) { return bytes[all.offset(x, y, z)] != 0; });
  const Box box = widened(hull(filled, box_), 1, all);
  VoxelBytes part(box.count());
  copy_region(box, 1, bytes.data(), all, part.data(), box);
  model.prior = {box, part};
  model.prior_unit = 1 / scale;
}

void MetalSegments::set_metal(const Array& smoothed, const MaterialLevels& levels, MetalModel& model) const {
  Array excess(first_.shape());
  for_each_voxel(box_, [&](Index x, Index y, Index z) {
    const Index i = box_.offset(x, y, z);
    if (squared_distances_[i] <= 3)
      excess.data()[i] = std::max(first_.data()[i] - prior_at(x, y, z, smoothed, levels), 0.0F);
  });
  const Array peaks = nearby_peaks(excess);
  const float greatest = std::max(*std::max_element(peaks.data(), peaks.data() + peaks.size()), threshold_);
  VoxelBytes filling(excess.size());
  VoxelBytes density(excess.size());
  for_each_voxel(box_, [&](Index x, Index y, Index z) {
    const Index i = box_.offset(x, y, z);
    const float peak = peaks.data()[i];
    density[i] = nearest_byte(255 * peak / greatest);
    if (static_cast<float>(squared_distances_[i]) <= MetalShape::kReach * MetalShape::kReach && peak > 0)
      filling[i] = nearest_byte(255 * excess.data()[i] / peak);
  });
  model.filling = {box_, filling};
  model.density = {box_, density};
  model.density_unit = greatest / 255;
}

}  // namespace ctrecon
