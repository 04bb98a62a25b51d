#include "calibration/hardening_edges.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "corrections/median.hpp"

namespace ctrecon::hardening {
namespace {

// Values and gradients are shares of the material's level, and gradients are per voxel.

/// A slice is smoothed until the gradient of its noise is below this, or at most so many times.
constexpr float kQuietGradient = 0.0045F;
constexpr int kMostSmoothings = 10;

/// The limits on the gradient that counts as an edge. Between them, it is three times the object's median.
struct EdgeLimits {
  float least;
  float most;
};
constexpr EdgeLimits kFaintEdge{0.001F, 0.015F};
/// A faint edge shows in the mean gradient within the first radius, less the trend within the second.
constexpr Index kFaintEdgeRadius = 2;
constexpr Index kTrendRadius = 9;

std::vector<float> values_where(const Image& image, const Flags& flags) {
  std::vector<float> values;
  values.reserve(flags.count());
  for (Index i = 0; i < image.size(); ++i) {
    if (flags(i)) values.push_back(image(i));
  }
  return values;
}

/// Returns the value that a share of the sum of the positive values lies above.
float level_below_mass(const Image& image, double share) {
  constexpr int kBins = 4096;
  const float peak = image.maxCoeff();
  if (!(peak > 0 && image.allFinite())) return 0;
  std::vector<double> mass(kBins + 1);
  for (const float value : image.reshaped()) {
    if (value > 0) mass[static_cast<Index>(value / peak * kBins)] += value;
  }
  double left = share * std::accumulate(mass.begin(), mass.end(), 0.0);
  int bin = kBins;
  for (; bin > 1 && mass[bin] < left; --bin) left -= mass[bin];
  return peak * static_cast<float>(bin) / kBins;
}

/// Replaces each inner voxel by combine(before, own, after), first along x and then along y.
template <class Values, class Combine>
void filter_3x3(Values& values, Combine combine) {
  const Index nx = values.rows() - 2;
  const Index ny = values.cols() - 2;
  values.middleRows(1, nx) = combine(values.topRows(nx), values.middleRows(1, nx), values.bottomRows(nx)).eval();
  values.middleCols(1, ny) = combine(values.leftCols(ny), values.middleCols(1, ny), values.rightCols(ny)).eval();
}

void smooth_image(Image& image) {
  filter_3x3(image, [](const auto& a, const auto& b, const auto& c) { return (a + c) * 0.25F + b * 0.5F; });
}

void grow_flags(Flags& flags) {
  filter_3x3(flags, [](const auto& a, const auto& b, const auto& c) { return a || b || c; });
}

/// Returns the median gradient of the noise after so many passes of smooth_image(). `noise` is PowerSlices::noise
/// as a share of the material's level.
double gradient_of_noise(double noise, int passes) {
  // FDK's window blurs with a variance of 2/3 voxels^2, and each pass adds 1/2.
  return noise / 6 / std::pow(2.0 / 3 + 0.5 * passes, 1.25);
}

/// Returns the sum over the square of voxels within `radius` of each.
Image box_sums(Image image, Index radius) {
  for (int axis = 0; axis < 2; ++axis) {
    Image sums(image.rows(), image.cols());
    Eigen::ArrayXf running = image.leftCols(std::min(radius, image.cols())).rowwise().sum();
    for (Index i = 0; i < image.cols(); ++i) {
      if (i + radius < image.cols()) running += image.col(i + radius);
      if (i > radius) running -= image.col(i - radius - 1);
      sums.col(i) = running;
    }
    image = sums.transpose();
  }
  return image;
}

/// The central differences of an image. They are 0 on its border.
struct Gradient {
  explicit Gradient(const Image& image) : x(Image::Zero(image.rows(), image.cols())), y(x) {
    const Index nx = image.rows() - 2;
    const Index ny = image.cols() - 2;
    x.middleRows(1, nx) = 0.5F * (image.bottomRows(nx) - image.topRows(nx));
    y.middleCols(1, ny) = 0.5F * (image.rightCols(ny) - image.leftCols(ny));
  }

  Image magnitude() const { return (x.square() + y.square()).sqrt(); }

  Image x;
  Image y;
};

/// Returns the voxels whose gradient stands out from those in `sample`, and their neighbours.
Flags edges_in(const Image& magnitude, const Flags& sample, EdgeLimits limits) {
  std::vector<float> gradients = values_where(magnitude, sample);
  const float usual = gradients.empty() ? 0 : median(gradients);
  Flags edges = magnitude > std::clamp(3 * usual, limits.least, limits.most);
  grow_flags(edges);
  return edges;
}

/// Averages the gradient over the flat voxels, and takes away its trend. That lowers both the noise and the slope
/// of the cupping, which would hide a small step.
void keep_faint_steps(Gradient& gradient, const Flags& flat) {
  const Image weights = flat.cast<float>();
  // Dividing by the whole square keeps down the noise where only a few of its voxels are flat.
  constexpr auto kSquare = static_cast<float>((2 * kFaintEdgeRadius + 1) * (2 * kFaintEdgeRadius + 1));
  const Image counts = box_sums(weights, kTrendRadius).max(1.0F);
  for (Image* component : {&gradient.x, &gradient.y}) {
    const Image trend = box_sums(*component * weights, kTrendRadius) / counts;
    *component = box_sums((*component - trend) * weights, kFaintEdgeRadius) / kSquare;
  }
}

/// Returns the range from the first flag that is set to the last.
Range range_of_flags(const Flags& flags) {
  const auto line = flags.reshaped();
  Range range{0, flags.size()};
  while (range.size() > 1 && !line(range.begin)) ++range.begin;
  while (range.size() > 1 && !line(range.end - 1)) --range.end;
  return range;
}

}  // namespace

float material_level(const Image& image) { return level_below_mass(image, 0.5); }

void prepare_slice(PowerSlice& slice, double noise, Index views) {
  Image smoothed = slice.powers[0];
  for (int pass = 0; pass < 2; ++pass) smooth_image(smoothed);
  const float level = material_level(smoothed);
  const Flags object = smoothed > kObjectShare * level;
  const Range object_x = range_of_flags(object.rowwise().any());
  const Range object_y = range_of_flags(object.colwise().any());
  const Index width = std::max(object_x.size(), object_y.size());
  const Index margin = 12 + width / 8;
  const Range x{std::max<Index>(object_x.begin - margin, 0), std::min(object_x.end + margin, object.rows())};
  const Range y{std::max<Index>(object_y.begin - margin, 0), std::min(object_y.end + margin, object.cols())};
  for (Image& power : slice.powers) power = power.block(x.begin, y.begin, x.size(), y.size()).eval();
  Flags unseen = !slice.seen.block(x.begin, y.begin, x.size(), y.size());
  for (const Index row : {Index{0}, x.size() - 1}) unseen.row(row) = true;
  for (const Index column : {Index{0}, y.size() - 1}) unseen.col(column) = true;

  // The streaks from few views hide edges as noise does.
  const double clutter = std::hypot(noise / level, 0.02 * static_cast<double>(width) / static_cast<double>(views));
  int passes = 0;
  do {
    for (Image& power : slice.powers) smooth_image(power);
    grow_flags(unseen);
    slice.gradient_noise = static_cast<float>(gradient_of_noise(clutter, ++passes));
  } while (slice.gradient_noise > kQuietGradient && passes < kMostSmoothings);
  slice.seen = !unseen;
}

Flags flat_voxels(const PowerSlice& slice, const Image& image, float level) {
  const Flags object = image > kObjectShare * level;
  Gradient gradient(image / level);
  // In a small object the median gradient is that of its edges, so the noise sets the upper limit.
  const EdgeLimits sharp{0.01F, std::clamp(6 * slice.gradient_noise, 0.015F, 0.05F)};
  const Flags flat = slice.seen && !edges_in(gradient.magnitude(), object, sharp);
  keep_faint_steps(gradient, flat);
  // The streaks in air are no steps, and show the hardening.
  return flat && !(object && edges_in(gradient.magnitude(), object && flat, kFaintEdge));
}

bool has_dense_parts(const Image& image) {
  // A few dense specks do no harm, so the dense level is that of the top 3% of the attenuation.
  Flags dense = image > level_below_mass(image, 0.03) / 3;
  // The blurred rims of the dense parts are no light material. Streaks have both signs, and cancel in the sum.
  for (int i = 0; i < 3; ++i) grow_flags(dense);
  return dense.select(0.0F, image).sum() > 0.2F * image.sum();
}

}  // namespace ctrecon::hardening
