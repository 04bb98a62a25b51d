// The depth must lie above all that the median filter should keep: the noise in the darkest shadow, small pores,
// and thin gaps in the object. A gap is a bright line, while a zinger or a hot pixel is a spot with nothing like it
// two pixels away. A depth is returned only if several such spots lie deeper still.

#include "corrections/outlier_depth.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "corrections/median.hpp"
#include "corrections/sorting_network.hpp"
#include "corrections/stages/outliers.hpp"

namespace ctrecon {
namespace {

/// Shallower outliers draw no visible streaks.
constexpr float kLeastDepth = 0.05F;
/// The depth is at least this many standard deviations of the noise.
constexpr float kNoiseMargin = 5;
/// A pore passes for a spot if it is two pixels across. This allows for an object that fills a quarter of the row.
constexpr float kPorePixels = 8;
/// A gap may be deeper in the views that were not sampled.
constexpr float kGapMargin = 1.25F;
constexpr Index kFewestSpots = 3;

struct FrameImage {
  std::span<const float> pixels;
  Index columns;

  Index rows() const { return std::ssize(pixels) / columns; }
  float at(Index row, Index column) const { return pixels[row * columns + column]; }
  /// Returns a row, or its mirror image if it lies just beyond the border.
  const float* line(Index row) const {
    return &pixels[RemoveOutliers::mirrored(static_cast<int>(row), static_cast<int>(rows())) * columns];
  }
};

/// The depths of bright pixels below the median of their 3 x 3 pixels.
struct BrightPixels {
  std::vector<float> spots;
  std::vector<float> lines;
};

/// Returns the depth that noise and pores stay under. The noise is measured apart for each band of line integrals,
/// with Immerkaer's mask, which takes the second difference along both the rows and the columns.
float depth_of_noise_and_pores(std::span<const FrameImage> images) {
  constexpr float kBandWidth = 0.25F;
  constexpr Index kBands = 64, kFewestSamples = 40, kSamplesPerImage = 32768;
  std::array<std::vector<float>, kBands> residuals;
  for (const FrameImage& image : images) {
    const Index step = std::clamp<Index>(std::ssize(image.pixels) / kSamplesPerImage, 1, 5);
    for (Index row = 0; row < image.rows(); ++row) {
      const std::array lines{image.line(row - 1), image.line(row), image.line(row + 1)};
      for (Index x = 1 + row % step; x < image.columns - 1; x += step) {
        const auto bend = [&](Index i) { return lines[i][x - 1] - 2 * lines[i][x] + lines[i][x + 1]; };
        const float residual = std::abs(bend(0) - 2 * bend(1) + bend(2)) / 6;
        const float level = (lines[1][x - 1] + lines[1][x] + lines[1][x + 1] + lines[0][x] + lines[2][x]) / 5;
        if (std::isfinite(residual))
          residuals[static_cast<Index>(std::clamp(level / kBandWidth, 0.0F, kBands - 1.0F))].push_back(residual);
      }
    }
  }
  float depth = kLeastDepth;
  for (Index band = 0; band < kBands; ++band) {
    if (std::ssize(residuals[band]) < kFewestSamples) continue;
    const float noise = quantile(residuals[band], 0.75) / 1.15F;
    const float pore = kPorePixels * kBandWidth * static_cast<float>(band) / static_cast<float>(images[0].columns);
    depth = std::max({depth, kNoiseMargin * noise, pore});
  }
  return depth;
}

/// Returns the share of a pixel's depth that is left on both sides of it, in the direction in which that is the
/// most. It is near 0 for a spot, 1/2 at a corner or beside another spot, and near 1 on a line.
float continuation(const FrameImage& image, Index row, Index column, float depth) {
  const float median = image.at(row, column) + depth;
  const auto share = [&](Index down, Index right) {
    // On the first and the last row, both samples come from the side that exists.
    const Index other = std::clamp<Index>(row + down, 0, image.rows() - 1);
    const Index used = other == row ? std::clamp<Index>(row - down, 0, image.rows() - 1) : other;
    return std::min((median - image.at(used, column + right)) / depth, 1.0F);
  };
  using Offset = std::pair<Index, Index>;
  float most = 0;
  for (const auto& [down, right] : {Offset{0, 2}, {1, 2}, {2, 2}, {2, 1}, {2, 0}, {2, -1}, {2, -2}, {1, -2}})
    most = std::max(most, (share(down, right) + share(-down, -right)) / 2);
  // An oblique line passes between those pixels, but covers a part of two opposite neighbours.
  if (row == 0 || row == image.rows() - 1) return most;
  for (const auto& [down, right] : {Offset{0, 1}, {1, 1}, {1, 0}, {1, -1}})
    most = std::max(most, 1.5F * std::min(share(down, right), share(-down, -right)));
  return most;
}

void collect_bright_pixels(const FrameImage& image, float least_depth, BrightPixels& found) {
  const SortingNetwork network(9);
  std::array<Lanes, 9> around;
  const Index end = image.columns - 2;
  for (Index row = 0; row < image.rows(); ++row) {
    const std::array lines{image.line(row - 1), image.line(row), image.line(row + 1)};
    for (Index next = 2; next < end; next += kLanes) {
      const Index first = std::min(next, end - kLanes);
      for (Index i = 0; i < 9; ++i) around[i] = load_lanes(lines[i / 3] + first + i % 3 - 1);
      const Lanes depths = network.median(around) - load_lanes(lines[1] + first);
      for (Index lane = next - first; lane < kLanes; ++lane) {
        if (!(depths[lane] > least_depth && std::isfinite(depths[lane]))) continue;
        const float continued = continuation(image, row, first + lane, depths[lane]);
        if (continued < 0.3F) found.spots.push_back(depths[lane]);
        if (continued > 0.65F) found.lines.push_back(depths[lane]);
      }
    }
  }
}

/// Returns the least of 0.01, 0.015, 0.02, 0.03 and so on that is not less than the depth.
double round_depth(float depth) {
  for (double decade = 1;; decade *= 10)
    for (const double digits : {10, 15, 20, 30, 40, 50, 60, 80})
      if (const double round = digits * decade / 1000; static_cast<float>(round) >= depth) return round;
}

}  // namespace

std::optional<double> find_outlier_depth(std::span<const std::vector<float>> images, Index columns) {
  std::vector<FrameImage> frames;
  // In a single row, nothing tells a zinger from a gap.
  for (const std::vector<float>& image : images)
    if (columns >= kLanes + 4 && std::ssize(image) >= 2 * columns) frames.push_back({image, columns});
  if (frames.empty()) return {};

  float depth = depth_of_noise_and_pores(frames);
  BrightPixels bright;
  for (const FrameImage& frame : frames) collect_bright_pixels(frame, depth, bright);
  if (std::ssize(bright.spots) < kFewestSpots) return {};
  // Where zingers abound, a few of them line up by chance.
  std::ranges::sort(bright.lines, std::greater());
  if (const std::size_t by_chance = bright.spots.size() / 50; by_chance < bright.lines.size())
    depth = std::max(depth, kGapMargin * bright.lines[by_chance]);
  // If all spots are deep, a greater depth is safer and loses nothing.
  const double round = round_depth(std::max(depth, quantile(bright.spots, 0.05) / 3));
  if (std::ranges::count_if(bright.spots, [&](float spot) { return spot > round; }) < kFewestSpots) return {};
  return round;
}

}  // namespace ctrecon
