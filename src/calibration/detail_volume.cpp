#include "calibration/detail_volume.hpp"

#include <Eigen/Geometry>
#include <algorithm>
#include <array>
#include <cmath>

#include "base/tasks.hpp"
#include "corrections/sampled_pass.hpp"
#include "geometry/beam.hpp"
#include "geometry/point_image.hpp"
#include "geometry/scan_axis.hpp"

namespace ctrecon {
namespace {

Reduction reduction_for_detail(const Geometry& geometry) {
  constexpr Index kViews = 128;
  constexpr Index kRows = 1024;
  constexpr Index kColumns = 64;
  return {.views = spread_views(geometry.shape()[0], kViews),
          .rows = {0, geometry.rows()},
          .bin_rows = ceil_div(geometry.rows(), kRows),
          .bin_columns = ceil_div(geometry.columns(), kColumns)};
}

/// The image of the axis on the detector, as a mean over the views.
struct ProjectedAxis {
  ProjectedAxis(const Geometry& geometry, const Eigen::Vector3d& origin, const Eigen::Vector3d& up) {
    const double length = geometry.views().front().row_step.norm();
    const auto views = static_cast<double>(geometry.views().size());
    for (const View& view : geometry.views()) {
      const Eigen::Vector2d image = offset_of_image(geometry, view, origin);
      offset += image / views;
      rows_per_mm += (offset_of_image(geometry, view, origin + length * up).y() - image.y()) / length / views;
    }
  }

  /// Where `origin` appears, in pixels from the detector's middle.
  Eigen::Vector2d offset = Eigen::Vector2d::Zero();
  /// It is negative if the rows run against the axis.
  double rows_per_mm = 0;
};

/// Applies the cosine weight and the middle taps of the Shepp-Logan filter to one frame, and transposes it, so that
/// each column is contiguous. The first and the last column continue beyond the detector.
void filter_for_detail(const Geometry& geometry, const View& view, float* frame) {
  constexpr Index kReach = 8;
  const Index rows = geometry.rows();
  const Index columns = geometry.columns();
  const Eigen::Vector3d along = view.row_step.normalized();
  std::vector<float> weighted(rows * columns);
  for (Index column = 0; column < columns; ++column) {
    const Eigen::Vector3d middle =
        view.detector_middle - view.source + (static_cast<double>(column) - middle_of(columns)) * view.column_step;
    const double level = middle.cross(along).norm();
    const double climb = middle.dot(along) / level;
    const double climb_per_row = is_parallel(geometry.beam()) ? 0 : view.row_step.norm() / level;
    for (Index row = 0; row < rows; ++row) {
      const double slope = climb + (static_cast<double>(row) - middle_of(rows)) * climb_per_row;
      const double cosine = climb_per_row == 0 ? 1 : 1 / std::sqrt(1 + slope * slope);
      weighted[column * rows + row] = frame[row * columns + column] * static_cast<float>(cosine);
    }
  }
  std::fill_n(frame, rows * columns, 0.0F);
  for (Index column = 0; column < columns; ++column) {
    for (Index tap = -kReach; tap <= kReach; ++tap) {
      const float weight = 1 / static_cast<float>(4 * tap * tap - 1);
      const Index other = std::clamp<Index>(column + tap, 0, columns - 1);
      for (Index row = 0; row < rows; ++row)
        frame[column * rows + row] += weight * (weighted[column * rows + row] - weighted[other * rows + row]);
    }
  }
}

/// Adds one filtered frame to the slices of a line, which start at the point `bottom` and lie `rise` apart. It
/// takes the slices that fall above or below the detector out of `seen`.
void backproject_onto_line(const Geometry& geometry, const View& view, const float* frame,
                           const Eigen::Vector3d& bottom, const Eigen::Vector3d& rise, std::vector<float>& sums,
                           std::vector<char>& seen) {
  // The image of a line is followed in straight pieces, which is exact unless the detector is tilted.
  constexpr Index kPieces = 8;
  const Index rows = geometry.rows();
  const Index columns = geometry.columns();
  const auto pixel_of = [&](Index slice) -> Eigen::Vector2f {
    const Eigen::Vector2d offset = offset_of_image(geometry, view, bottom + static_cast<double>(slice) * rise);
    return (offset + Eigen::Vector2d(middle_of(columns), middle_of(rows))).cast<float>();
  };
  Eigen::Vector2f start = pixel_of(0);
  for (const Range piece : cut({0, std::ssize(sums)}, ceil_div(std::ssize(sums), kPieces))) {
    const Eigen::Vector2f end = pixel_of(piece.end);
    const Eigen::Vector2f step = (end - start) / static_cast<float>(piece.size());
    for (Index slice = piece.begin; slice < piece.end; ++slice) {
      const float column = start.x() + static_cast<float>(slice - piece.begin) * step.x();
      const float row = start.y() + static_cast<float>(slice - piece.begin) * step.y();
      if (!(column >= 0 && column < static_cast<float>(columns - 1))) continue;
      if (!(row >= 0 && row < static_cast<float>(rows - 1))) {
        seen[slice] = 0;
        continue;
      }
      const auto left = static_cast<Index>(column);
      const auto lower = static_cast<Index>(row);
      const float* const corner = frame + left * rows + lower;
      const float down = row - static_cast<float>(lower);
      const float on_left = corner[0] + down * (corner[1] - corner[0]);
      const float on_right = corner[rows] + down * (corner[rows + 1] - corner[rows]);
      sums[slice] += on_left + (column - static_cast<float>(left)) * (on_right - on_left);
    }
    start = end;
  }
}

/// Stores one line of the volume, from the sums over the even and over the odd views.
void store_line(const std::array<std::vector<float>, 2>& sums, const std::vector<char>& seen, Index line,
                DetailVolume& volume) {
  const auto first = std::ranges::find(seen, 1);
  volume.seen[line] = {first - seen.begin(), std::find(first, seen.end(), 0) - seen.begin()};
  for (Index slice = 0; slice < volume.slices; ++slice) {
    volume.detail[line * volume.slices + slice] = sums[0][slice] + sums[1][slice];
    volume.noise[line * volume.slices + slice] = sums[0][slice] - sums[1][slice];
  }
}

void remove_mean_view(std::vector<float>& frames, Index views) {
  const Index pixels = std::ssize(frames) / views;
  std::vector<double> sums(pixels);
  for (Index view = 0; view < views; ++view) {
    for (Index pixel = 0; pixel < pixels; ++pixel) sums[pixel] += frames[view * pixels + pixel];
  }
  for (Index view = 0; view < views; ++view) {
    for (Index pixel = 0; pixel < pixels; ++pixel)
      frames[view * pixels + pixel] -= static_cast<float>(sums[pixel] / static_cast<double>(views));
  }
}

}  // namespace

AxialLines::AxialLines(const Geometry& geometry) {
  // The lattice has at most this many lines from the axis to its rim.
  constexpr int kMostLines = 32;
  const Geometry reduced = reduction_for_detail(geometry).geometry(geometry);
  const ScanAxis axis(geometry);
  origin = axis.point;
  up = axis.direction;
  const ProjectedAxis image(reduced, origin, up);
  slices = reduced.rows();
  slice_height = 1 / std::abs(image.rows_per_mm);

  const View& view = reduced.views().front();
  const double pixel_width = slice_height * view.column_step.norm() / view.row_step.norm();
  double radius = pixel_width * (middle_of(reduced.columns()) + std::abs(image.offset.x()));
  if (!is_parallel(geometry.beam())) radius /= std::hypot(1, radius / (view.source - origin).cross(up).norm());
  const double spacing = std::max(pixel_width, radius / kMostLines);
  const Eigen::Vector3d across = spacing * up.unitOrthogonal();
  for (int y = -kMostLines; y <= kMostLines; ++y) {
    for (int x = -kMostLines; x <= kMostLines; ++x) {
      if (spacing * std::hypot(x, y) < radius) feet.emplace_back(origin + x * across + y * up.cross(across));
    }
  }
}

DetailVolume DetailVolume::differentiated(Index width, Index stride) const {
  DetailVolume result{.slices = ceil_div(slices, stride),
                      .middle = middle,
                      .faintest = faintest * static_cast<double>(width),
                      .seen = seen};
  for (Range& own : result.seen) {
    const Index begin = ceil_div(own.begin + width, stride);
    own = own.size() < 2 * width ? Range{} : Range{begin, std::max((own.end - width) / stride + 1, begin)};
  }
  std::vector<double> below(slices + 1);
  for (const auto values : {&DetailVolume::detail, &DetailVolume::noise}) {
    (result.*values).resize(std::ssize(seen) * result.slices);
    for (Index line = 0; line < std::ssize(seen); ++line) {
      for (Index slice = 0; slice < slices; ++slice)
        below[slice + 1] = below[slice] + (this->*values)[line * slices + slice];
      for (Index i = result.seen[line].begin; i < result.seen[line].end; ++i) {
        (result.*values)[line * result.slices + i] =
            static_cast<float>(below[i * stride + width] - 2 * below[i * stride] + below[i * stride - width]);
      }
    }
  }
  return result;
}

DetailVolume detail_volume(const CorrectedSource& line_integrals, const Geometry& geometry, const AxialLines& lines,
                           MeanView mean, const StopToken& stop) {
  const Reduction reduction = reduction_for_detail(geometry);
  const Geometry reduced = reduction.geometry(geometry);
  std::vector<float> frames = std::move(sampled_pass(line_integrals, {&reduction, 1}, stop).front());
  const auto frame = [&](Index view) { return &frames[view * reduced.rows() * reduced.columns()]; };
  const Index views = reduced.shape()[0];
  if (mean == MeanView::removed) remove_mean_view(frames, views);
  run_tasks(views, kUnlimited, stop.as_progress_callback(),
            [&](Index view) { filter_for_detail(reduced, reduced.views()[view], frame(view)); });

  const ProjectedAxis image(reduced, lines.origin, lines.up);
  DetailVolume volume{.slices = lines.slices, .middle = -image.offset.y() / image.rows_per_mm};
  volume.seen.resize(lines.feet.size());
  volume.detail.resize(std::ssize(lines.feet) * lines.slices);
  volume.noise.resize(volume.detail.size());
  const Eigen::Vector3d rise = lines.slice_height * lines.up;
  const Eigen::Vector3d to_bottom = volume.middle * lines.up - middle_of(lines.slices) * rise;
  run_tasks(std::ssize(lines.feet), kUnlimited, stop.as_progress_callback(), [&](Index line) {
    std::array<std::vector<float>, 2> sums;
    sums.fill(std::vector<float>(lines.slices));
    std::vector<char> seen(lines.slices, 1);
    for (Index view = 0; view < views - views % 2; ++view) {
      backproject_onto_line(reduced, reduced.views()[view], frame(view), lines.feet[line] + to_bottom, rise,
                            sums[view % 2], seen);
    }
    store_line(sums, seen, line, volume);
  });
  double squares = 0;
  for (const double value : volume.detail) squares += value * value;
  volume.faintest = 1e-4 * std::sqrt(squares / static_cast<double>(volume.detail.size()));
  return volume;
}

}  // namespace ctrecon
