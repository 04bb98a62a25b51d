#include "calibration/motion_model.hpp"

#include <cmath>

#include "base/notice.hpp"
#include "base/tasks.hpp"
#include "base/units.hpp"
#include "calibration/repeated_rows.hpp"
#include "ctrecon/projector.hpp"
#include "engine/arrays.hpp"
#include "geometry/beam.hpp"
#include "operators/reconstruction.hpp"

namespace ctrecon {
namespace {

/// Returns the host memory for the buffers of FDK or of the projector. It follows from the geometry alone, so that
/// the user's limit cannot change the estimate.
Index operator_bytes(const MotionGrid& layout, Index views) {
  const Index pixels = views * (layout.rows + 2 * layout.repeated_rows) * layout.columns;
  return (5 * whole(layout.grid.shape()).count() / 2 + 3 * pixels / 2) * kFloatBytes + 16 * kMiB;
}

}  // namespace

MotionGrid::MotionGrid(const Geometry& geometry, bool object_is_truncated)
    : grid(for_a_motion_model([&] { return field_of_view(geometry); })),
      rows(geometry.rows()),
      columns(geometry.columns()),
      is_truncated(object_is_truncated) {
  GridSize size = grid.size();
  lengths = std::max(static_cast<double>(size.z()) / static_cast<double>(rows), 1.0);
  if (lengths < 1.2 && rows > 1) repeated_rows = rows_to_repeat(geometry);
  size.z() += 2 * std::max<Index>(repeated_rows - 1, 0);
  if (is_truncated) {
    // The corners of the grid must stay clear of the source.
    const double radius = static_cast<double>(size.x()) * grid.voxel_size().x() / 2;
    const double room =
        is_parallel(geometry.beam()) ? HUGE_VAL : 0.6 * geometry.views().front().source.head<2>().norm() / radius;
    size.x() = size.y() = std::lround(static_cast<double>(size.x()) * std::clamp(room, 1.0, 1.4));
  }
  grid = Grid(size, grid.voxel_size(), grid.center());
}

double MotionGrid::voxels_per_view() const { return static_cast<double>(whole(grid.shape()).count()) / lengths; }

Index MotionGrid::host_bytes(Index views) const {
  return whole(grid.shape()).count() * kFloatBytes + operator_bytes(*this, views);
}

MotionModel::MotionModel(const MotionGrid& layout, StopToken stop)
    : layout_(layout), stop_(std::move(stop)), volume_(layout.grid.shape()) {
  const GridSize& size = layout.grid.size();
  fading_.setOnes(size.x() * size.y());
  if (!layout.is_truncated) return;
  // A sharp rim would project as an edge that stays with the axis, and pull the views toward it.
  for (Index y = 0; y < size.y(); ++y) {
    for (Index x = 0; x < size.x(); ++x) {
      const double radius =
          std::hypot(static_cast<double>(x) - middle_of(size.x()), static_cast<double>(y) - middle_of(size.y()));
      const double depth = std::clamp(4 * (1 - radius / middle_of(size.x())), 0.0, 1.0);
      fading_[y * size.x() + x] = static_cast<float>(depth * depth * (3 - 2 * depth));
    }
  }
}

void MotionModel::reconstruct(const Geometry& geometry, const Array& line_integrals) {
  const Index repeats = layout_.repeated_rows;
  HostArraySink sink(volume_.data(), volume_.shape());
  for_a_motion_model([&] {
    return Reconstruction(geometry.with_views(geometry.rows() + 2 * repeats, geometry.columns(), geometry.views()),
                          layout_.grid,
                          {.filter = Filter::shepp_logan,
                           .mask = layout_.is_truncated ? Mask::none : Mask::cylinder,
                           .devices = "cpu",
                           .host_memory = operator_bytes(layout_, geometry.shape()[0]),
                           .on_progress = stop_.as_progress_callback(),
                           .on_notice = drop_notice})
        .run(RepeatedRows(line_integrals, repeats), sink);
  });
  run_tasks(volume_.shape()[0], host_threads(), {}, [&](Index z) {
    Eigen::Map<Eigen::ArrayXf> slice(volume_.slab(z).data, fading_.size());
    slice = slice.max(0.0F) * fading_;
  });
}

void MotionModel::project(const Geometry& geometry, Array& line_integrals) const {
  for_a_motion_model([&] {
    Projector(layout_.grid, geometry,
              {.model = Model::footprint,
               .devices = "cpu",
               .host_memory = operator_bytes(layout_, geometry.shape()[0]),
               .on_notice = drop_notice})
        .forward(volume_, line_integrals, {.on_progress = stop_.as_progress_callback()});
  });
}

}  // namespace ctrecon
