#pragma once

// Finds the regions of a slice that should be flat, and measures how far they are from it.
//
// The slice is cut into square cells, and the cells that hold an edge are left out. A region is an unbroken run of
// the remaining cells along x or along y, in the object or in the air beside it. Each region keeps its own level,
// so the object may have steps. Unlike a connected area, a run cannot leak far through a gap in a faint edge.

#include <vector>

#include "base/box.hpp"
#include "calibration/hardening_slices.hpp"

namespace ctrecon::hardening {

class Regions {
 public:
  Regions() = default;
  /// Finds the edges in the slice as `curve` corrects it.
  Regions(const PowerSlice& slice, const Curve& curve);

  /// Returns the share of the object's voxels that lie in regions.
  double share_of_object() const { return object_voxels_ > 0 ? covered_voxels_ / object_voxels_ : 0; }

  // Each of these adds sums over voxels to an Unevenness, which the caller divides by the sum of object_voxels().

  void add_to(Unevenness& sum) const;
  /// Leaves out the regions in the object.
  void add_air_to(Unevenness& sum) const;
  /// Gives less weight to the regions that `curve` leaves much less flat than the others.
  void add_robustly_to(Unevenness& sum, const Curve& curve) const;
  /// Lets the object's density also vary as any quadratic function of x and y.
  void add_with_gradients_to(Unevenness& sum) const;
  double object_voxels() const { return object_voxels_; }

 private:
  static constexpr int kGradients = 5;

  /// One row for each cell of each region, less the region's mean. The columns are the slices of the powers, and
  /// then x, y, x^2, xy and y^2, which are 0 in air.
  Eigen::Matrix<double, Eigen::Dynamic, kPowers + kGradients> deviations_;
  std::vector<Range> regions_;
  std::vector<Range> regions_in_air_;
  Curve object_sums_ = Curve::Zero();
  double object_voxels_ = 0;
  /// The number of voxels that a row of `deviations_` stands for.
  double row_weight_ = 0;
  double covered_voxels_ = 0;
};

}  // namespace ctrecon::hardening
