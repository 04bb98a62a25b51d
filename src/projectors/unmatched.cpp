#include "projectors/unmatched.hpp"

#include <fmt/core.h>

#include <Eigen/Geometry>
#include <bit>

#include "ctrecon/errors.hpp"
#include "ctrecon/geometry.hpp"
#include "ctrecon/grid.hpp"
#include "geometry/beam.hpp"
#include "geometry/grid_frame.hpp"

namespace ctrecon {
namespace {

double distance_to_center(const View& view, const Grid& grid) { return (grid.center() - view.source).norm(); }

/// Returns the weights under which a voxel-driven backprojection approximates the adjoint. The adjoint gives a
/// voxel the value of the rays, times the voxel's volume, times the number of rays per unit area across them. Let u
/// and v span a pixel, and let d lead from the source to the pixel. That density is then |d| / (|(u x v) . d| t^2),
/// where t is the voxel's depth divided by the detector's depth. In a parallel beam, t is 1.
ViewWeights weights_of(const View& view, const Geometry& geometry, const Grid& grid) {
  const Box scan = whole(geometry.shape());
  const bool parallel = is_parallel(geometry.beam());
  const Eigen::Vector3d normal = view.column_step.cross(view.row_step);
  const Eigen::Vector3d ray = parallel ? view.source
                                       : view.detector_middle + middle_offset(scan.x) * view.column_step +
                                             middle_offset(scan.y) * view.row_step - view.source;
  const double distance = std::abs(normal.normalized().dot(ray));
  const double detector_depth = parallel ? 1 : distance / distance_to_center(view, grid);

  ViewWeights weights{};
  Eigen::Vector3f::Map(weights.middle_ray) = (ray / distance).cast<float>();
  if (!parallel) {
    Eigen::Vector3f::Map(weights.column_step) = (view.column_step / distance).cast<float>();
    Eigen::Vector3f::Map(weights.row_step) = (view.row_step / distance).cast<float>();
  }
  weights.scale = static_cast<float>(grid.voxel_size().prod() / normal.norm() * detector_depth * detector_depth);
  return weights;
}

}  // namespace

FdkTables unmatched_tables(const Geometry& geometry, const Grid& grid) {
  if (geometry.detector_radius() > 0) {
    throw InputError(
        "the unmatched backprojector needs a flat detector, but this one is a cylinder; use the adjoint of a "
        "projector");
  }
  if (is_rotated(grid)) return unmatched_tables(in_frame_of(grid, geometry), unrotated(grid));
  FdkTables tables;
  tables.filters = false;
  tables.perspective = Perspective(geometry, grid, distance_to_center);
  for (Index view = 0; view < std::ssize(geometry.views()); ++view) {
    if (!tables.perspective.lies_ahead(view)) {
      throw InputError(
          fmt::format("in view {} part of the volume lies level with the source or behind it, which the "
                      "unmatched backprojector cannot handle; use the adjoint of a projector",
                      view));
    }
    tables.weights.push_back(weights_of(geometry.views()[view], geometry, grid));
  }
  tables.regularity = Regularity(tables.perspective);
  // Rows pass through the filter's buffers, but are not transformed.
  tables.filtered_columns = {0, geometry.columns()};
  tables.fft_length = static_cast<Index>(std::bit_ceil<std::uint64_t>(std::max<Index>(geometry.columns(), 2)));
  tables.spectrum.resize(tables.fft_length);
  return tables;
}

}  // namespace ctrecon
