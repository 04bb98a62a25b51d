#pragma once

#include <Eigen/Geometry>
#include <vector>

#include "ctrecon/grid.hpp"
#include "geometry/corners.hpp"
#include "geometry/scan_axis.hpp"
#include "geometry/view_lists.hpp"

namespace ctrecon {

/// Returns the geometry after a rigid motion of its sources and detectors.
Geometry moved(const Geometry& geometry, const Eigen::Isometry3d& motion);

/// Returns the geometry of some views.
Geometry with_only(const Geometry& geometry, const ViewList& views);

/// A scan in the frame of its own axis. That axis is z there, as Fan, Coverage and FDK's weights assume.
struct Trajectory {
  /// Throws InputError if a source lies on the axis, or if the rays run along it.
  explicit Trajectory(const Geometry& in_world);

  bool travels() const { return travel > 0; }

  ScanAxis axis;
  Eigen::Isometry3d to_axis_frame;
  /// The views in the axis's frame.
  Geometry geometry;
  /// The height of each view's source in mm. For a parallel beam, it is the height of the detector's image on the
  /// axis.
  std::vector<double> heights;
  /// See helix_travel().
  double travel;
  /// If the scan is a stack of circles, these are the views of each, from the lowest circle to the highest.
  std::vector<ViewList> circles{};
};

/// Returns whether the detector has one row, and the grid one slice that lies within that row. There is then
/// nothing to interpolate along the axis, and the slice takes the row's full values.
bool is_fan_beam(const Trajectory& trajectory, const Grid& grid);

/// Returns the heights on the axis that all columns of a view see. The view must be in the axis's frame.
Interval heights_seen(const Geometry& geometry, const View& view);

/// Returns the largest angle in degrees by which a detector's rows leave the direction in which the source moves
/// round the axis, as the source sees them. For an upright detector this is the roll.
double largest_skew(const Geometry& in_axis_frame);

/// Returns the largest angle in degrees between a detector's normal and the plane z = 0.
double largest_detector_tilt(const Geometry& in_axis_frame);

/// Returns whether the detector leans against the axis so far that the object is likely to be a plate.
inline bool is_laminography(const Geometry& in_axis_frame) { return largest_detector_tilt(in_axis_frame) > 10.001; }

}  // namespace ctrecon
