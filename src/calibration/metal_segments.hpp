#pragma once

#include "calibration/metal_materials.hpp"
#include "calibration/metal_voxels.hpp"
#include "corrections/stages/metal_model.hpp"

namespace ctrecon {

/// The metal in a first, uncorrected volume. It fills in the tables of a MetalModel.
class MetalSegments {
 public:
  /// `smoothed` is the first volume after smooth_volume(). Throws InputError if the arrays for the box around the
  /// metal would take more than `spare_bytes`.
  MetalSegments(const Array& first, const Array& smoothed, double threshold, Index spare_bytes);

  /// Returns the number of voxels of metal. If it is 0, no other function may be called.
  Index voxels() const { return voxels_; }
  /// Returns the box that holds the metal and a margin around it.
  const Box& box() const { return box_; }
  /// Returns whether a voxel of the whole volume lies more than three voxels from the metal.
  bool is_clear(Index x, Index y, Index z) const;

  /// Sets the distances from the metal, and the margin of its trace.
  void set_distance(MetalModel& model) const;
  /// Makes the prior from a smoothed volume without the metal.
  void set_prior(const Array& smoothed, const MaterialLevels& levels, MetalModel& model) const;
  /// Describes the metal by what it adds to the prior that set_prior() makes from the same arguments.
  void set_metal(const Array& smoothed, const MaterialLevels& levels, MetalModel& model) const;

 private:
  bool contains(Index x, Index y, Index z) const {
    return box_.z.contains(z) && box_.y.contains(y) && box_.x.contains(x);
  }
  /// Returns how many voxels the blur of the metal reaches past the threshold: at least 1, and at most 3.
  double edge_width() const;
  float prior_at(Index x, Index y, Index z, const Array& smoothed, const MaterialLevels& levels) const;

  float threshold_;
  Box box_;
  /// The first volume, the squared distances from the metal and the mask of its holes cover only `box_`.
  Array first_;
  VoxelBytes squared_distances_;
  VoxelBytes holes_;
  Index voxels_ = 0;
};

}  // namespace ctrecon
