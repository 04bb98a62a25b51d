#include "calibration/hardening_slices.hpp"

#include <algorithm>
#include <cmath>

#include "base/host_limits.hpp"
#include "base/notice.hpp"
#include "base/units.hpp"
#include "calibration/hardening.hpp"
#include "corrections/median.hpp"
#include "ctrecon/fdk.hpp"
#include "geometry/beam.hpp"
#include "geometry/coverage.hpp"

namespace ctrecon::hardening {
namespace {

constexpr Index kMostSlices = 3;
constexpr double kMostVoxelsPerSide = 256;
/// An object whose line integrals stay below this hardens no beam.
constexpr double kLeastLineIntegral = 0.03;
/// The next two are shares of the longest line integral. Air may read up to the first, because the open beam is
/// seldom exact. An edge of the detector that reads more than the second above air is covered by the object.
constexpr double kMostAir = 0.1;
constexpr double kMostAtEdge = 0.02;

/// The heights of the detector's rows on the rotation axis, in mm.
class RowHeights {
 public:
  explicit RowHeights(const Geometry& geometry)
      : image_(geometry.views().front(), geometry.beam()),
        middle_row_(middle_of(geometry.rows())),
        step_(std::copysign(image_.pixel_height, geometry.views().front().row_step.z())) {}

  double at(double row) const { return image_.middle_z + (row - middle_row_) * step_; }

 private:
  ImageOnAxis image_;
  double middle_row_;
  double step_;
};

/// Returns the rows at whose heights all views see the whole field of view, or else the middle row.
Range rows_seen_whole(const Geometry& geometry, double radius) {
  const View& view = geometry.views().front();
  const RowHeights heights(geometry);
  const double first = heights.at(0);
  const double last = heights.at(static_cast<double>(geometry.rows() - 1));
  const double spread = is_parallel(geometry.beam()) ? 0 : radius / (view.source.head<2>().norm() - radius);
  Range rows;
  for (Index row = 0; row < geometry.rows(); ++row) {
    const double z = heights.at(static_cast<double>(row));
    // A slice falls on more rows the farther it is from the source's height, and the more the detector is rolled.
    const double reach =
        spread * std::abs(z - view.source.z()) + radius * std::abs(view.column_step.normalized().z());
    if (z - reach >= std::min(first, last) && z + reach <= std::max(first, last)) rows = hull(rows, {row, row + 1});
  }
  return rows.empty() ? Range{geometry.rows() / 2, geometry.rows() / 2 + 1} : rows;
}

/// Returns a grid across the field of view. Its slices cut `rows` into equal layers and lie in their middles,
/// which keeps them away from the object's ends.
Grid grid_for(const Geometry& geometry, double radius, Range rows) {
  const RowHeights heights(geometry);
  const Index slices = std::clamp<Index>(rows.size() / 2, 1, kMostSlices);
  const double low = heights.at(static_cast<double>(rows.begin) - 0.5);
  const double high = heights.at(static_cast<double>(rows.end) - 0.5);
  const double pixel = ImageOnAxis(geometry.views().front(), geometry.beam()).pixel_width;
  const double voxel = std::max(pixel, 2 * radius / kMostVoxelsPerSide);
  const auto side = static_cast<Index>(std::ceil(2 * radius / voxel));
  return {{side, side, slices},
          {voxel, voxel, std::abs(high - low) / static_cast<double>(slices)},
          {0, 0, (low + high) / 2}};
}

/// The line integrals of one detector row over all views.
struct RowLevels {
  /// The median over the views of the row's greatest value, and of its least.
  float peak = 0;
  float least = 0;
  /// The median at the edge of the detector that reads lower, and the mean at the edge that reads higher.
  float air = 0;
  float edge = 0;
};

RowLevels levels_of_row(const Array& p, Index row, const std::vector<Index>& edge_columns) {
  const auto [views, rows, columns] = p.shape();
  RowLevels levels{.air = HUGE_VALF, .edge = -HUGE_VALF};
  std::vector<float> values(views);
  std::vector<float> minima(views);
  for (Index view = 0; view < views; ++view) {
    const Eigen::Map<const Eigen::ArrayXf> line(p.data() + (view * rows + row) * columns, columns);
    values[view] = line.maxCoeff();
    minima[view] = line.minCoeff();
  }
  levels.peak = median(values);
  levels.least = median(minima);
  for (const Index column : edge_columns) {
    for (Index view = 0; view < views; ++view) values[view] = p(view, row, column);
    levels.edge = std::max(levels.edge, Eigen::ArrayXf::Map(values.data(), views).mean());
    levels.air = std::min(levels.air, median(values));
  }
  return levels;
}

std::vector<RowLevels> levels_of_rows(const Array& p, const Coverage& coverage) {
  const auto [views, rows, columns] = p.shape();
  std::vector<Index> edge_columns{0, columns - 1};
  // The object may cover the narrow side of a half fan.
  if (coverage.is_half_fan()) edge_columns = {coverage.fan.wide_at_last_column ? columns - 1 : 0};
  std::vector<RowLevels> levels(rows);
#pragma omp parallel for num_threads(host_threads())
  for (Index row = 0; row < std::ssize(levels); ++row) levels[row] = levels_of_row(p, row, edge_columns);
  return levels;
}

/// Returns the longest run of the `rows` that show an object, and show all of it. Notes a truncation in `result`.
Range longest_usable_run(const std::vector<RowLevels>& levels, Range rows, PowerSlices& result) {
  Range longest;
  Index begin = rows.begin;
  for (Index i = rows.begin; i < rows.end; ++i) {
    const RowLevels& row = levels[i];
    const bool shows_object = row.peak - row.air > std::max(kLeastLineIntegral, result.longest / 5);
    const bool is_truncated = shows_object && row.edge - row.air > kMostAtEdge * result.longest;
    if (is_truncated) result.is_truncated = true;
    if (!shows_object || is_truncated) begin = i + 1;
    if (i + 1 - begin > longest.size()) longest = {begin, i + 1};
  }
  return longest;
}

/// Returns the standard deviation of a row's line integrals above `least`, from the median of their second
/// differences. Thin rings count as noise too.
double noise_of_row(const Array& p, Index row, float least) {
  const auto [views, rows, columns] = p.shape();
  std::vector<float> differences;
  for (Index view = 0; view < views; view += ceil_div(views, 64)) {
    for (Index x = 1; x + 1 < columns; ++x) {
      if (const float own = p(view, row, x); own > least)
        differences.push_back(std::abs(p(view, row, x - 1) - 2 * own + p(view, row, x + 1)));
    }
  }
  return differences.empty() ? 0 : median(differences) / (kMedianPerDeviation * std::sqrt(6.0));
}

/// Writes p^exponent - air^exponent. FDK would turn any level that air keeps into a bowl, which looks like cupping.
void raise_to_power(const Array& p, const std::vector<RowLevels>& levels, int exponent, Array& power) {
  const Index columns = p.shape()[2];
#pragma omp parallel for num_threads(host_threads())
  for (Index line = 0; line < p.size() / columns; ++line) {
    const Eigen::Map<const Eigen::ArrayXf> from(p.data() + line * columns, columns);
    Eigen::Map<Eigen::ArrayXf> to(power.data() + line * columns, columns);
    to = from;
    for (int i = 1; i < exponent; ++i) to *= from;
    to -= static_cast<float>(std::pow(levels[line % levels.size()].air, exponent));
  }
}

/// Returns a linear FDK whose result depends on none of the job's own options.
Fdk linear_fdk(const Geometry& geometry, const Grid& grid) {
  const double pixel = ImageOnAxis(geometry.views().front(), geometry.beam()).pixel_width;
  return {geometry, grid,
          FdkOptions{.filter = Filter::hann,
                     .cutoff = std::min(pixel / grid.voxel_size().x(), 1.0),
                     .precision = Precision::exact,
                     .devices = "cpu",
                     .host_memory = kHardeningBytes / 2,
                     .on_notice = drop_notice,
                     .extend_rows = false}};
}

}  // namespace

Image PowerSlice::corrected_by(const Curve& curve) const {
  const Eigen::Vector4f factors = curve.cast<float>();
  return factors[0] * powers[0] + factors[1] * powers[1] + factors[2] * powers[2] + factors[3] * powers[3];
}

PowerSlices reconstruct_powers(const ReducedScan& copy, const StopToken& stop) {
  const Coverage coverage(copy.geometry);
  const double radius = coverage.field_of_view_radius();
  PowerSlices result;
  std::vector<RowLevels> levels = levels_of_rows(copy.line_integrals, coverage);
  for (const RowLevels& row : levels) {
    result.shortest = std::min<double>(result.shortest, row.least);
    result.longest = std::max<double>(result.longest, row.peak);
  }
  for (RowLevels& row : levels) row.air = std::min(row.air, static_cast<float>(kMostAir * result.longest));
  const Range rows = longest_usable_run(levels, rows_seen_whole(copy.geometry, radius), result);
  if (rows.empty()) return result;

  const Grid grid = grid_for(copy.geometry, radius, rows);
  const Index middle = rows.begin + rows.size() / 2;
  result.noise = noise_of_row(copy.line_integrals, middle, levels[middle].peak / 3) /
                 (grid.voxel_size().x() * std::sqrt(copy.geometry.views().size()));
  Fdk fdk = linear_fdk(copy.geometry, grid);
  result.slices.resize(grid.size().z());
  Array power(copy.line_integrals.shape());
  Array volume(grid.shape());
  for (int i = 0; i < kPowers; ++i) {
    stop.throw_if_requested("stopped while estimating the beam hardening");
    raise_to_power(copy.line_integrals, levels, i + 1, power);
    fdk(power, volume);
    for (Index z = 0; z < grid.size().z(); ++z)
      result.slices[z].powers[i] = Image::Map(&volume(z, 0, 0), grid.size().x(), grid.size().y());
  }
  for (PowerSlice& slice : result.slices) slice.seen = slice.powers[0] != 0;
  return result;
}

}  // namespace ctrecon::hardening
