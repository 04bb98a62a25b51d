#pragma once

#include <string>

#include "base/stop_token.hpp"
#include "ctrecon/grid.hpp"

namespace ctrecon {

/// Thrown if the scan's geometry allows no model, as with an arc that is too short for FDK.
class NoMotionModel : public InputError {
 public:
  using InputError::InputError;
};

/// Returns the result of `make`, which must read no file. Any InputError from it becomes a NoMotionModel.
template <class Make>
auto for_a_motion_model(const Make& make) {
  try {
    return make();
  } catch (const InputError& error) {
    throw NoMotionModel(std::string("it is sought with an FDK volume, but ") + error.what());
  }
}

/// The voxels with which the search for motion models a reduced copy of a scan. The scan's axis must be z.
struct MotionGrid {
  /// Throws NoMotionModel if the scan has no field of view.
  MotionGrid(const Geometry& geometry, bool object_is_truncated);

  /// Returns about how many voxels one view sees.
  double voxels_per_view() const;
  /// Returns an upper bound on the host memory of a MotionModel of so many views, with its buffers.
  Index host_bytes(Index views) const;

  Grid grid;
  Index rows;
  Index columns;
  /// The first and the last row are repeated so often, so that the grid can hold all that a cone's outer rows see.
  Index repeated_rows = 0;
  /// How often the height that one view sees fits into the height of the scan. It is above 1 in a helix.
  double lengths = 1;
  /// The grid then reaches beyond the field of view, and the model fades out toward its rim.
  bool is_truncated;
};

/// A volume that stands for the object while the views are matched against its projections. It uses the CPU.
class MotionModel {
 public:
  MotionModel(const MotionGrid& layout, StopToken stop);

  /// Makes the volume by FDK, and clips it at 0. Without the clipping, the streaks of misplaced views would
  /// project back into just those views, and hide much of their error. Throws NoMotionModel.
  void reconstruct(const Geometry& geometry, const Array& line_integrals);
  void project(const Geometry& geometry, Array& line_integrals) const;

 private:
  MotionGrid layout_;
  StopToken stop_;
  Array volume_;
  /// The factor of each voxel in a slice.
  Eigen::ArrayXf fading_;
};

}  // namespace ctrecon
