#pragma once

#include "ctrecon/fdk.hpp"
#include "fdk/voxel_weights.hpp"
#include "geometry/seen_voxels.hpp"
#include "geometry/trajectory.hpp"

namespace ctrecon {

struct Circles;

/// The part of space that a scan can reconstruct. It is a cylinder about the axis, cut by planes. All is in mm, in
/// the axis's frame.
struct SeenRegion {
  /// Adds the plane through the source at `angle` radians and at `height`, and through an edge of the heights
  /// `window` above it on the axis. That is the lower edge if `inward` is 1, and the upper edge if it is -1.
  /// `curvature` is the inverse of the orbit's radius.
  void add_edge(double angle, double curvature, double height, const Interval& window, double inward);

  /// The radius is infinite if only the planes count.
  double radius;
  std::vector<SeenVoxels::Plane> planes{};
};

/// Returns the region that all views of one circle see, as far as they need to.
SeenRegion seen_by_all_views(const Circles& circle, const Grid& grid);

/// Returns the voxels of a grid that a mask leaves as they are, and warns if it leaves almost none.
SeenVoxels voxels_to_keep(Mask mask, const Grid& grid, const Trajectory& trajectory, const SeenRegion& region,
                          const NoticeCallback& on_notice);
/// This form is for a solver, which can use every view of a helix or a stack. It cuts those by radius alone.
SeenVoxels voxels_to_keep(Mask mask, const Grid& grid, const Geometry& geometry,
                          const NoticeCallback& on_notice = {});

/// Sets the voxels outside the mask to 0. `values` is a dense array that holds only `box` of the volume.
void clear_outside(const SeenVoxels& mask, const Box& box, float* values);

/// Returns the map from the grid's voxels to the points of a frame, which `frame` reaches from the world.
VoxelPlaces places_of(const Grid& grid, const Eigen::Affine3d& frame);

}  // namespace ctrecon
