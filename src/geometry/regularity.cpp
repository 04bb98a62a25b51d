#include "geometry/regularity.hpp"

#include <cmath>

#include "geometry/corners.hpp"
#include "geometry/straight_runs.hpp"

namespace ctrecon {
namespace {

/// A ray may miss its symmetric counterpart by this many pixels. That is a quarter of the step in which the texture
/// unit interpolates, and it admits angles that were stored as float32.
constexpr double kSymmetryTolerance = 1e-3;
/// A coordinate counts as constant if it changes by at most this many pixels along a block.
constexpr double kConstancyTolerance = 1e-6;
/// Along a straight run, the weight 1 / depth^2 may differ from that of the middle voxel by this fraction. That is
/// half of the largest rounding error of half precision.
constexpr double kWeightTolerance = 0x1p-12;

bool turns_by_quarters(const Perspective& perspective, int sense) {
  const Box& volume = perspective.volume;
  const std::size_t quarter = views_per_quarter(std::ssize(perspective.matrices));
  if (volume.x != volume.y || quarter == 0) return false;
  const Corners corners(volume, volume);
  for (std::size_t view = 0; view < quarter; ++view) {
    const ViewMatrix<double>& first = perspective.matrices[view];
    for (int corner = 0; corner < 8; ++corner) {
      const Projection expected = corners.project(first, corner);
      int image = corner;
      for (std::size_t turn = 1; turn < 4; ++turn) {
        // Bit 0 of a corner is x and bit 1 is y. A turn takes (x, y) to (-y, x), or in the other sense to (y, -x).
        image = (image & 4) | (((image & 1) << 1 | (image >> 1 & 1)) ^ (sense > 0 ? 1 : 2));
        const Projection seen = corners.project(perspective.matrices[view + turn * quarter], image);
        if (!(std::hypot(seen.column - expected.column, seen.row - expected.row) <= kSymmetryTolerance &&
              std::abs(seen.depth / expected.depth - 1) <= 1e-5)) {
          return false;
        }
      }
    }
  }
  return true;
}

/// Returns a bound on how much a detector coordinate changes across a box whose sides are `voxels`. From voxel q to
/// voxel p, a coordinate c changes by (form - c(q) * the depth's form) . (p - q) / depth(p).
double greatest_change(const double (&form)[4], const ViewMatrix<double>& matrix, const Interval& coordinates,
                       double least_depth, const std::array<int, 3>& voxels) {
  double greatest = 0;
  for (const double coordinate : {coordinates.low, coordinates.high}) {
    double sum = 0;
    for (int axis = 0; axis < 3; ++axis)
      sum += voxels[axis] * std::abs(form[axis] - coordinate * matrix.depth[axis]);
    greatest = std::max(greatest, sum / least_depth);
  }
  return greatest;
}

DetectorTilt tilt_of(const Perspective& perspective) {
  const Corners corners(perspective.volume, perspective.volume);
  DetectorTilt tilt = DetectorTilt::upright;
  for (const ViewMatrix<double>& matrix : perspective.matrices) {
    const ProjectedBounds spans(corners, matrix);
    const double run = kBlockRuns.front() / spans.depth.low;
    const double farthest = std::max({spans.column.reach(), spans.row.reach(), 2.0 * kMaxFootprintSide});
    if (run * std::abs(matrix.depth[2]) * farthest > kConstancyTolerance) return DetectorTilt::tilted;
    if (run * std::abs(matrix.column[2]) > kConstancyTolerance) tilt = DetectorTilt::rolled;
  }
  return tilt;
}

std::optional<Footprint> footprint_of(const Perspective& perspective, int run, bool travels, DetectorTilt tilt) {
  // The last block may reach past the last slice, and in a helix the first may begin before the first slice.
  Box voxels = perspective.volume;
  if (travels) voxels.z.begin -= kBlockRuns.back() - 1;
  voxels.z.end += run - 1;
  const Corners corners(voxels, perspective.volume);
  const std::array block{kBlockSide - 1, kBlockSide - 1, run - 1};
  double columns = 0;
  double rows = 0;
  double margin = 0;
  double longest_run = 0;
  double recession = 0;
  for (const ViewMatrix<double>& matrix : perspective.matrices) {
    const ProjectedBounds spans(corners, matrix);
    if (!spans.lie_ahead()) return std::nullopt;
    const auto rounding = [&](const double(&form)[4], const Interval& coordinates) {
      return 1e-6 * (corners.magnitude(form) + coordinates.reach() * corners.magnitude(matrix.depth)) /
             spans.depth.low;
    };
    margin =
        std::max({margin, 0.01 + rounding(matrix.column, spans.column), 0.01 + rounding(matrix.row, spans.row)});
    columns = std::max(columns, greatest_change(matrix.column, matrix, spans.column, spans.depth.low, block));
    // The kernel passes over a block that falls beside the detector, as most of a long volume does.
    const double beyond = !travels ? HUGE_VAL : static_cast<double>(perspective.sampled_rows.size()) / 2 + 4;
    const Interval met{std::clamp(spans.row.low, -beyond, beyond), std::clamp(spans.row.high, -beyond, beyond)};
    rows = std::max(rows, greatest_change(matrix.row, matrix, met, spans.depth.low, block));
    longest_run = std::max({longest_run, greatest_change(matrix.row, matrix, met, spans.depth.low, {0, 0, run}),
                            greatest_change(matrix.column, matrix, spans.column, spans.depth.low, {0, 0, run})});
    recession = std::max(recession, std::abs(matrix.depth[2]) * run / 2 / spans.depth.low);
  }
  // From a run's middle to its end, the depth changes by the fraction `recession`. The straight run misplaces a
  // voxel by that fraction of its distance from the footprint's middle.
  const bool is_straight = longest_run <= kLongestStraightRun && 2 * recession <= kWeightTolerance &&
                           recession * std::max(columns, rows) / 2 <= kStraightnessTolerance;
  const DetectorTilt fast_tilt = is_straight ? std::min(tilt, DetectorTilt::rolled) : DetectorTilt::tilted;
  // At each end, the kernel's coordinate has a rounding error, is widened by the margin, and is cut to a whole
  // pixel. The columns also start at an even index, and take one more column at the end.
  columns = 2 * std::ceil((std::floor(columns + 4 * margin) + 4) / 2);
  rows = std::floor(rows + 4 * margin) + 2;
  if (!(std::max(columns, rows) <= kMaxFootprintSide)) return std::nullopt;
  return Footprint{
      static_cast<int>(columns), static_cast<int>(rows), static_cast<float>(margin), run, tilt, fast_tilt};
}

}  // namespace

Regularity::Regularity(const Perspective& perspective, bool travels) : tilt(tilt_of(perspective)) {
  for (const int sense : {1, -1}) {
    if (turns_by_quarters(perspective, sense)) quarter_turn = sense;
  }
  for (std::size_t i = 0; i < kBlockRuns.size(); ++i)
    footprints[i] = footprint_of(perspective, kBlockRuns[i], travels, tilt);
}

}  // namespace ctrecon
