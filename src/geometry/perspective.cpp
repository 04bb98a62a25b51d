#include "geometry/perspective.hpp"

#include <Eigen/Geometry>
#include <cmath>

#include "ctrecon/geometry.hpp"
#include "ctrecon/grid.hpp"
#include "geometry/beam.hpp"
#include "geometry/corners.hpp"

namespace ctrecon {
namespace {

/// Returns the pixels that linear interpolation reads for coordinates in the interval, widened by `margin` pixels.
Range pixels_around(Interval coordinates, double margin, Index middle, Range available) {
  const auto limited = [&](double pixel) {
    return static_cast<Index>(std::clamp(std::floor(pixel) + static_cast<double>(middle),
                                         static_cast<double>(available.begin), static_cast<double>(available.end)));
  };
  return {limited(coordinates.low - margin), limited(coordinates.high + margin + 2)};
}

}  // namespace

ViewMatrix<float> rounded(const ViewMatrix<double>& matrix) {
  ViewMatrix<float> result{};
  for (int i = 0; i < 4; ++i) {
    result.column[i] = static_cast<float>(matrix.column[i]);
    result.row[i] = static_cast<float>(matrix.row[i]);
    result.depth[i] = static_cast<float>(matrix.depth[i]);
  }
  return result;
}

bool Cylinder::touches(const Box& voxels) const {
  const auto nearest = [](double center, Range range) {
    return std::clamp(center, static_cast<double>(range.begin), static_cast<double>(range.end - 1));
  };
  return contains(nearest(center_x, voxels.x), nearest(center_y, voxels.y));
}

Perspective::Perspective(const Geometry& geometry, const Grid& grid,
                         const std::function<double(const View&, const Grid&)>& depth_unit)
    : volume(whole(grid.shape())),
      detector_columns{0, geometry.columns()},
      detector_rows{0, geometry.rows()},
      sampled_rows(detector_rows) {
  const bool parallel = is_parallel(geometry.beam());
  const Eigen::Vector3d middle_voxel =
      grid.position(middle_index(volume.x), middle_index(volume.y), middle_index(volume.z));

  for (const View& view : geometry.views()) {
    const Eigen::Vector3d& u = view.column_step;
    const Eigen::Vector3d& v = view.row_step;
    const Eigen::Vector3d pixel =
        view.detector_middle + middle_offset(detector_columns) * u + middle_offset(detector_rows) * v;
    const Eigen::Vector3d origin = parallel ? pixel : view.source;
    const Eigen::Vector3d ray = parallel ? view.source : pixel - view.source;
    // Cramer's rule solves these equations for column, row and t, and `scale` converts to the unit of depth.
    //   cone beam:      voxel - origin = t (column u + row v + ray)
    //   parallel beam:  voxel - origin = column u + row v + t ray
    const Eigen::Vector3d normal = u.cross(v);
    const double scale = parallel ? 1 / normal.dot(ray)
                                  : std::copysign(1 / (normal.norm() * depth_unit(view, grid)), normal.dot(ray));
    const auto fill = [&](double(&form)[4], const Eigen::Vector3d& direction) {
      for (int axis = 0; axis < 3; ++axis)
        form[axis] = scale * direction.dot(grid.axes().col(axis)) * grid.voxel_size()[axis];
      form[3] = scale * direction.dot(middle_voxel - origin);
    };
    ViewMatrix<double>& matrix = matrices.emplace_back();
    fill(matrix.column, v.cross(ray));
    fill(matrix.row, ray.cross(u));
    fill(matrix.depth, parallel ? Eigen::Vector3d::Zero() : normal);
    if (parallel) matrix.depth[3] = 1;
  }
}

bool Perspective::lies_ahead(Index view) const {
  return ProjectedBounds({volume, volume}, matrices[view]).lie_ahead();
}

Shadow Perspective::shadow(Index view, const Box& voxels, Range columns) const {
  const ViewMatrix<double>& matrix = matrices[view];
  const Corners corners(voxels, volume);
  const ProjectedBounds spans(corners, matrix);
  const double magnification = std::max(1 / spans.depth.low, 1.0);
  // The margin, in pixels, covers the texture unit's steps of 1/256 pixel and 8 float32 roundings of the largest
  // term.
  const auto margin = [&](const double(&form)[4], Range axis) {
    return 0.02 + 1e-6 * magnification * (corners.magnitude(form) + static_cast<double>(axis.size()));
  };
  return {pixels_around(spans.column, margin(matrix.column, columns), middle_index(detector_columns), columns),
          pixels_around(spans.row, margin(matrix.row, detector_rows), middle_index(detector_rows), sampled_rows)};
}

Range Perspective::slices_seen(Range views, Range rows, const Box& voxels) const {
  const Corners corners(voxels, volume);
  Interval seen;
  for (Index view = views.begin; view < views.end; ++view) {
    const ViewMatrix<double>& matrix = matrices[view];
    Interval own{corners.z[0], corners.z[1]};
    // Interpolation reads a row from up to one row away. Each edge is a plane, which bounds z at the box's corners.
    for (const auto& [side, row] : {std::pair{1.0, rows.begin - 2}, {-1.0, rows.end + 1}}) {
      const auto term = [&, side = side, edge = static_cast<double>(row - middle_index(detector_rows))](int i) {
        return side * (matrix.row[i] - edge * matrix.depth[i]);
      };
      const double most = term(3) + std::max(term(0) * corners.x[0], term(0) * corners.x[1]) +
                          std::max(term(1) * corners.y[0], term(1) * corners.y[1]);
      if (term(2) > 0) own.low = std::max(own.low, -most / term(2));
      if (term(2) < 0) own.high = std::min(own.high, -most / term(2));
    }
    if (own.size() < 0) continue;
    seen.include(own.low);
    seen.include(own.high);
  }
  if (seen.size() < 0) return {};
  return {static_cast<Index>(std::floor(seen.low)) + middle_index(volume.z),
          static_cast<Index>(std::ceil(seen.high)) + middle_index(volume.z) + 1};
}

}  // namespace ctrecon
