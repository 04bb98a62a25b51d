#pragma once

#include <array>
#include <vector>

#include "geometry/perspective.hpp"

namespace ctrecon {

/// The voxels of a grid that lie within a cylinder about the axis, and on the inner side of a set of planes.
///
/// A view sees the voxels between the four planes through its source and the detector's edges. The voxels that many
/// views all see are therefore a convex body, of which each line along x holds one unbroken span. The spans are
/// computed in double precision from the whole grid, so they are the same for every split and every back end.
class SeenVoxels {
 public:
  /// The a, b, c and d of a plane whose inner side is a x + b y + c z + d >= 0, in voxel indices.
  using Plane = std::array<double, 4>;

  /// Holds every voxel.
  SeenVoxels() = default;
  explicit SeenVoxels(const Cylinder& cylinder) : cylinder_(cylinder) {}
  SeenVoxels(const Cylinder& cylinder, const std::vector<Plane>& planes, Range slices);

  const Cylinder& cylinder() const { return cylinder_; }
  /// Returns false if the cylinder or one of the planes leaves out the whole box.
  bool may_touch(const Box& voxels) const;
  /// Returns, for each y of the box in slice `z`, the x of the box that lie within all planes. Returns no spans if
  /// the planes take nothing from the cylinder in that slice.
  std::vector<Range> spans(const Box& voxels, Index z) const;
  /// Sets the voxels beyond the planes to 0, as far as they lie within the cylinder. `array` is a dense array of
  /// `array_box`, which contains `voxels`.
  void clear_beyond_planes(const Box& voxels, float* array, const Box& array_box) const;

 private:
  /// A plane, solved for x. It bounds either x or -x by per_y * y + per_z * z + offset.
  struct Bound {
    double per_y;
    double per_z;
    double offset;
    /// In slice z, the plane cuts the cylinder if per_z * z + clearance is negative.
    double clearance;

    bool cuts(Index z) const { return per_z * static_cast<double>(z) + clearance < 0; }
  };

  /// Returns the least of the bounds at each y, which is infinite if none of them cuts the slice.
  static std::vector<double> least_of(const std::vector<Bound>& bounds, Range ys, Index z);

  Cylinder cylinder_;
  /// The bounds on x and those on -x, each sorted by falling per_y.
  std::vector<Bound> right_;
  std::vector<Bound> left_;
};

}  // namespace ctrecon
