#pragma once

#include "corrections/stages/helix_derivative.hpp"
#include "ctrecon/grid.hpp"
#include "ctrecon/run.hpp"
#include "fdk/mask.hpp"
#include "fdk/voxel_weights.hpp"
#include "geometry/fan.hpp"
#include "geometry/virtual_detector.hpp"

namespace ctrecon {

/// The helix of constant pitch that fits a scan's sources. It is in the frame of the scan's axis, and lengths are
/// mm.
struct HelixFit {
  /// Throws InputError if the views do not follow a helix that filtered backprojection can take.
  HelixFit(const Trajectory& trajectory, const NoticeCallback& on_notice);

  /// Returns the height of the fitted helix at a view's angle.
  double height_of(std::size_t view) const;

  /// The angle of each view in radians, which goes on past a full turn, and the arc that the view stands for.
  std::vector<double> angles;
  std::vector<double> arcs;
  /// The angles that the scan covers, including the arcs of its first and last view.
  Interval span;
  double feed = 0;
  /// The height at the middle of `span`.
  double middle_height = 0;
  /// The inverse of the orbit's radius, which is 0 for a parallel beam.
  double curvature = 0;
  /// On the axis, every view sees these heights above the fitted helix.
  Interval window{-HUGE_VAL, HUGE_VAL};
  /// No source lies farther above or below the fitted helix than this.
  double deviation = 0;
};

/// How a helix is reconstructed into a grid: by the filter of corrections/stages/helix_derivative.hpp on a virtual
/// detector, and by a backprojection with HelixWeights.
class Helix {
 public:
  /// Throws InputError if the views leave parts of the field of view unmeasured, and warns if the cone is too wide.
  Helix(const Trajectory& trajectory, const Grid& grid, const NoticeCallback& on_notice);

  const HelixFit& fit() const { return fit_; }
  const VirtualDetector& detector() const { return detector_; }
  const Fan& fan() const { return fan_; }
  /// Returns nothing for a parallel beam, whose rows need no derivative.
  std::optional<SlopedRays> rays() const;
  VoxelWeights weights_for(const Grid& grid, const Trajectory& trajectory) const;
  /// Returns each view's position as HelixWeights takes it.
  std::vector<float> turns() const;
  /// Returns the part of space in which every point is seen from all directions.
  SeenRegion region() const;
  /// Describes the helix for the report.
  std::string name() const;

 private:
  HelixFit fit_;
  /// The distance along the axis from one slice to the next.
  double slice_height_;
  int node_spacing_;
  VirtualDetector detector_;
  Fan fan_;
  /// The radius of the field of view.
  double radius_;
};

}  // namespace ctrecon
