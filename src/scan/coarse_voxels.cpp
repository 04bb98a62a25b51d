#include "scan/coarse_voxels.hpp"

#include <cmath>

#include "base/notice.hpp"
#include "corrections/median.hpp"
#include "geometry/fan.hpp"
#include "geometry/trajectory.hpp"
#include "options/messages.hpp"
#include "scan/middle_rows.hpp"

namespace ctrecon {
namespace {

/// Estimates the noise of a voxel, as a share of the object's mean attenuation, from two neighbouring views.
double relative_noise(const ScanContents& scan) {
  const Box kept = whole(scan.selection.kept_shape());
  if (kept.z.size() < 2) return 0;
  const std::shared_ptr<const Source> frames = selected(scan.frames, scan.selection);
  const auto line_integrals = [&](Index view) {
    std::vector<float> values = middle_rows(*frames, kept, view, 16);
    if (scan.values.kind != Values::line_integrals) {
      for (float& value : values) value = -std::log(value);
    }
    return values;
  };
  const std::vector<float> one = line_integrals(kept.z.size() / 2 - 1);
  const std::vector<float> next = line_integrals(kept.z.size() / 2);
  // The difference between the views removes the detector's own pattern, and the second difference along a row
  // removes the object.
  std::vector<float> wiggles;
  std::vector<float> levels;
  for (std::size_t i = 2; i < one.size(); ++i) {
    const float wiggle = (one[i] - next[i]) - 2 * (one[i - 1] - next[i - 1]) + (one[i - 2] - next[i - 2]);
    if (!std::isfinite(wiggle)) continue;
    wiggles.push_back(std::abs(wiggle));
    levels.push_back(one[i]);
  }
  if (wiggles.empty()) return 0;
  std::ranges::sort(levels);
  const double contrast = levels[levels.size() * 99 / 100] - levels[levels.size() / 100];
  const Shape binned = scan.selection.binned_shape();
  const auto pixels_in_a_bin = static_cast<double>(kept.count()) / static_cast<double>(whole(binned).count());
  // A wiggle has 12 times the variance of a sample.
  const double deviation = median(wiggles) / kMedianPerDeviation / std::sqrt(12 * pixels_in_a_bin);
  // With the plain ramp and linear interpolation, a voxel's noise is about 0.6 deviations for each pixel of length,
  // divided by the root of the number of views. The object is taken to be as wide as the detector.
  const double noise = 0.6 * deviation / std::sqrt(static_cast<double>(binned[0]));
  return contrast > 0 ? noise * static_cast<double>(binned[2]) / contrast : 0;
}

}  // namespace

void check_voxels_use_the_pixels(const ScanContents& scan, const Grid& grid, const NoticeCallback& on_notice) {
  if (!scan.frame_files || !scan.geometry) return;
  const Geometry& geometry = *scan.geometry;
  const Trajectory trajectory(geometry);
  const ImageOnAxis image(trajectory.geometry.views().front(), geometry.beam());
  const auto whole_pixels = [](double pixels, Index most) {
    return static_cast<Index>(std::max(std::min(1.02 * pixels, static_cast<double>(most)), 1.0));
  };
  // If the grid is tilted against the axis, its finest side may lie along the rows or along the columns.
  const bool is_tilted = std::abs(grid.axes().col(2).dot(trajectory.axis.direction)) < 0.99;
  const Eigen::Vector3d voxel =
      is_tilted ? Eigen::Vector3d::Constant(grid.voxel_size().minCoeff()) : grid.voxel_size();
  const Index columns = whole_pixels(voxel.head<2>().minCoeff() / image.pixel_width, geometry.columns() / 8);
  const Index rows = whole_pixels(voxel.z() / image.pixel_height, geometry.rows());
  // Wider pixels hold more photons, and also lower the highest frequency that the ramp filter amplifies.
  const double gain = static_cast<double>(columns) * std::sqrt(static_cast<double>(columns * rows));
  if (gain < 2) return;
  const bool is_large = gain > 5;
  const bool is_noisy = relative_noise(scan) > 0.02;
  if (!is_large && !is_noisy) return;

  const Framing& framing = scan.selection.framing;
  const Index bin_columns = columns * framing.bin_columns;
  const Index bin_rows = rows * framing.bin_rows;
  const std::string bin = bin_columns == bin_rows
                              ? format_message("`bin_columns={0}|{0}, bin_rows={0}`", bin_columns)
                              : format_message("`bin_columns={0},{1}|{0}, bin_rows={1}`", bin_columns, bin_rows);
  (is_large && is_noisy ? warn : notify)(
      on_notice,
      fmt::format("a voxel spans {} x {} pixels or more, but takes only one sample of each view; {} would "
                  "use all the photons, and cut the noise",
                  columns, rows, bin));
}

}  // namespace ctrecon
