#include "fdk/mask.hpp"

#include <cmath>

#include "base/notice.hpp"
#include "base/units.hpp"
#include "fdk/circles.hpp"
#include "geometry/beam.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// Returns the map from a voxel's indices to its center in the world.
Eigen::Affine3d voxels_to_world(const Grid& grid) {
  Eigen::Affine3d map(grid.axes() * grid.voxel_size().asDiagonal());
  map.translation() = grid.position(0, 0, 0);
  return map;
}

/// Adds the plane through a view's source and one edge of its detector. `step` leads from pixel to pixel toward
/// that edge, `count` is the number of those pixels, and `along` runs along the edge.
void add_detector_edge(const View& view, Beam beam, const Eigen::Vector3d& step, Index count,
                       const Eigen::Vector3d& along, SeenRegion& region) {
  // The slack, in pixels, keeps a voxel that falls exactly on the edge.
  constexpr double kSlack = 1e-3;
  const Eigen::Vector3d edge = view.detector_middle + (static_cast<double>(count) / 2 + kSlack) * step;
  Eigen::Vector3d normal = along.cross(is_parallel(beam) ? view.source : edge - view.source).normalized();
  if (normal.dot(step) > 0) normal = -normal;
  region.planes.push_back({normal.x(), normal.y(), normal.z(), -normal.dot(edge)});
}

/// Adds the edges of a flat detector in each view that has a weight. `filtered` is the geometry of the coverage.
void add_detector_edges(const Geometry& geometry, const Geometry& filtered, const Coverage& coverage,
                        bool ignores_height, SeenRegion& region) {
  for (std::size_t i = 0; i < geometry.views().size(); ++i) {
    if (coverage.is_stray(i)) continue;
    const View& view = geometry.views()[i];
    const Eigen::Vector3d toward_short_side =
        (coverage.fan.wide_at_last_column ? -1 : 1) * filtered.views()[i].column_step.normalized();
    const auto add = [&](const Eigen::Vector3d& step, Index count, const Eigen::Vector3d& along) {
      // In a half fan, the opposite views measure the lines that pass the short side.
      if (!coverage.is_half_fan() || step.normalized().dot(toward_short_side) < 0.7)
        add_detector_edge(view, geometry.beam(), step, count, along, region);
    };
    for (const double side : {-1, 1}) {
      if (!ignores_height) add(side * view.row_step, geometry.rows(), view.column_step);
      add(side * view.column_step, geometry.columns(), view.row_step);
    }
  }
}

/// Returns a cylinder along the grid's z that holds the region's cylinder within the grid. If the two differ, it
/// adds the sides of a polygon about the region's cylinder to the planes. `to_axis` leads from voxels to the axis's
/// frame.
Cylinder cylinder_around(const Grid& grid, const Eigen::Affine3d& to_axis, SeenRegion& region) {
  constexpr int kSides = 720;
  const Eigen::Affine3d to_voxels = to_axis.inverse();
  const Eigen::Vector3d& voxel = grid.voxel_size();
  const auto cylinder = [&](const Eigen::Vector3d& center, double radius) {
    return Cylinder{center.x(), center.y(), voxel.x() / radius, voxel.y() / radius};
  };
  const Eigen::Vector3d middle = (grid.size().cast<double>().array() - 1) / 2;
  const Eigen::Vector3d extent = grid.size().cast<double>().cwiseProduct(voxel);
  const Cylinder around_grid = cylinder(middle, extent.head<2>().norm() / 2);
  if (!std::isfinite(region.radius)) return around_grid;
  const Eigen::Vector3d axis = to_voxels.linear().col(2);
  const Eigen::Vector3d direction = axis.cwiseProduct(voxel);
  if (direction.head<2>().norm() < 1e-12) return cylinder(to_voxels.translation(), region.radius);

  for (int side = 0; side < kSides; ++side) {
    const double angle = radians(360.0 * side / kSides);
    region.planes.push_back({std::cos(angle), std::sin(angle), 0, region.radius});
  }
  const double radius =
      (1.001 * region.radius + direction.head<2>().norm() * extent.z() / 2) / std::abs(direction.z());
  if (!(radius < extent.head<2>().norm() / 2)) return around_grid;
  return cylinder(to_voxels.translation() + axis * (middle.z() - to_voxels.translation().z()) / axis.z(), radius);
}

/// Returns the share of the cylinder's voxels that the planes keep in slice `z`, judged by a sample of the voxels.
double share_kept(const SeenVoxels& mask, const Box& volume, Index z) {
  constexpr Index kSamples = 128;
  const std::vector<Range> spans = mask.spans(volume, z);
  if (spans.empty()) return 1;
  double in_cylinder = 0;
  double kept = 0;
  for (Index y = 0; y < volume.y.end; y += ceil_div(volume.y.end, kSamples)) {
    for (Index x = 0; x < volume.x.end; x += ceil_div(volume.x.end, kSamples)) {
      if (!mask.cylinder().contains(static_cast<double>(x), static_cast<double>(y))) continue;
      ++in_cylinder;
      if (spans[y].contains(x)) ++kept;
    }
  }
  return in_cylinder > 0 ? kept / in_cylinder : 1;
}

/// Returns whether the planes leave under a twentieth of every slice. It looks at the slice that faces the
/// detector's middle, and at some others throughout the grid.
bool leaves_almost_nothing(const SeenVoxels& mask, const Grid& grid, const ScanAxis& axis) {
  const Box volume = whole(grid.shape());
  const auto is_bare = [&](Index z) { return share_kept(mask, volume, z) < 0.05; };
  const double middle = (voxels_to_world(grid).inverse() * axis.point).z();
  return is_bare(std::lround(std::clamp(middle, 0.0, static_cast<double>(volume.z.end - 1)))) &&
         std::ranges::all_of(cut(volume.z, ceil_div(volume.z.end, 32)), is_bare, &Range::begin);
}

}  // namespace

void SeenRegion::add_edge(double angle, double curvature, double height, const Interval& window, double inward) {
  const double edge = inward > 0 ? window.low : window.high;
  planes.push_back({inward * edge * curvature * std::sin(angle), -inward * edge * curvature * std::cos(angle),
                    inward, -inward * (height + edge)});
}

SeenRegion seen_by_all_views(const Circles& circle, const Grid& grid) {
  const Geometry& real = circle.trajectory.geometry;
  const Coverage& coverage = circle.coverages.front();
  const bool ignores_height = is_fan_beam(circle.trajectory, grid);
  // A limited arc sees more than the cylinder that a half turn would sweep.
  SeenRegion region{degrees(coverage.arc()) < kLeastArc ? HUGE_VAL : circle.radius()};
  if (circle.detector) add_detector_edges(circle.filtered(), circle.filtered(), coverage, ignores_height, region);
  if (real.detector_radius() == 0) add_detector_edges(real, circle.filtered(), coverage, ignores_height, region);
  return region;
}

SeenVoxels voxels_to_keep(Mask mask, const Grid& grid, const Trajectory& trajectory, const SeenRegion& region,
                          const NoticeCallback& on_notice) {
  if (mask == Mask::none) return {};
  SeenRegion wanted = mask == Mask::fov ? region : SeenRegion{region.radius};
  const Eigen::Affine3d to_axis = Eigen::Affine3d(trajectory.to_axis_frame) * voxels_to_world(grid);
  const Cylinder cylinder = cylinder_around(grid, to_axis, wanted);
  for (SeenVoxels::Plane& plane : wanted.planes) Eigen::RowVector4d::Map(plane.data()) *= to_axis.matrix();
  SeenVoxels kept(cylinder, wanted.planes, {0, grid.size().z()});
  if (mask == Mask::fov && cylinder.touches(whole(grid.shape())) &&
      leaves_almost_nothing(kept, grid, trajectory.axis)) {
    warn(on_notice, with_option_names(
                        "almost all of the volume lies outside the field of view, above or below the detector in "
                        "some views, and is set to 0; check `center`, `center_row` and `roll`, use more detector "
                        "rows, or keep those voxels with `mask=cylinder`"));
  }
  return kept;
}

SeenVoxels voxels_to_keep(Mask mask, const Grid& grid, const Geometry& geometry, const NoticeCallback& on_notice) {
  if (mask == Mask::none) return {};
  const Trajectory trajectory(geometry);
  const Circles circles(trajectory);
  SeenRegion region = trajectory.travels() ? SeenRegion{} : seen_by_all_views(circles, grid);
  region.radius = circles.radius();
  return voxels_to_keep(mask, grid, trajectory, region, on_notice);
}

void clear_outside(const SeenVoxels& mask, const Box& box, float* values) {
  for (Index z = box.z.begin; z < box.z.end; ++z) {
    for (Index y = box.y.begin; y < box.y.end; ++y) {
      for (Index x = box.x.begin; x < box.x.end; ++x) {
        if (!mask.cylinder().contains(static_cast<double>(x), static_cast<double>(y)))
          values[box.offset(x, y, z)] = 0;
      }
    }
  }
  mask.clear_beyond_planes(box, values, box);
}

VoxelPlaces places_of(const Grid& grid, const Eigen::Affine3d& frame) {
  const Box volume = whole(grid.shape());
  const GridSize middle(middle_index(volume.x), middle_index(volume.y), middle_index(volume.z));
  VoxelPlaces places{};
  Eigen::Map<Eigen::Matrix<float, 3, 4, Eigen::RowMajor>>(&places.forms[0][0]) =
      (frame * voxels_to_world(grid) * Eigen::Translation3d(middle.cast<double>())).affine().cast<float>();
  return places;
}

}  // namespace ctrecon
