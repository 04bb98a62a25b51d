#pragma once

#include "ctrecon/run.hpp"
#include "fdk/voxel_weights.hpp"
#include "geometry/coverage.hpp"
#include "geometry/virtual_detector.hpp"

namespace ctrecon {

struct SeenRegion;

/// A scan of one circle, or of a stack of circles, with the detector along whose rows FDK filters it.
struct Circles {
  /// `trajectory` must outlive this object. Throws InputError if the axis does not project onto the detector.
  explicit Circles(const Trajectory& trajectory);

  /// Returns the views in the axis's frame, on the virtual detector if there is one.
  const Geometry& filtered() const { return detector ? detector->geometry : trajectory.geometry; }
  /// Returns the radius in mm of the field of view that all circles share.
  double radius() const;

  const Trajectory& trajectory;
  std::optional<VirtualDetector> detector;
  /// The views of each circle from the lowest to the highest, and the arc that each circle covers.
  std::vector<ViewList> views;
  std::vector<Coverage> coverages;
};

/// The heights of the circles of a stack, and how they share the voxels. Lengths are mm in the axis's frame.
class Stack {
 public:
  /// Warns if the circles do not overlap throughout the field of view.
  Stack(const Circles& circles, const NoticeCallback& on_notice);

  /// Returns the motion from the world to the points that StackBlend takes.
  const Eigen::Affine3d& frame() const { return frame_; }
  StackBlend blend_of(std::size_t circle) const;
  /// Returns the cylinder, with a cone cut from the lowest and from the highest circle.
  SeenRegion region(const Circles& circles) const;

 private:
  std::vector<double> heights_;
  /// On the axis, every view sees these heights above its circle.
  Interval window_{-HUGE_VAL, HUGE_VAL};
  double curvature_;
  double pixel_height_;
  Eigen::Affine3d frame_;
};

}  // namespace ctrecon
