#pragma once

#include "calibration/motion_model.hpp"
#include "corrections/corrected_source.hpp"
#include "corrections/reduction.hpp"
#include "geometry/coverage.hpp"

namespace ctrecon {

/// Chooses and reads the reduced copies in which motion is sought. Their sizes follow from the scan alone, and keep
/// the work within a fixed number of voxel updates.
class MotionCopies {
 public:
  /// The axis of `geometry` must be z, and `frames` must outlive this object. Throws CalibrationTooLarge if the
  /// search needs more memory than `frames` may use, and NoMotionModel if the scan has no field of view.
  MotionCopies(const Geometry& geometry, const CorrectedSource& frames, StopToken stop);

  /// Returns whether the object reaches past the sides of the field of view.
  bool is_truncated() const { return is_truncated_; }
  /// Returns whether the views cover less than a full circle.
  bool is_short() const { return coverage_.is_short; }
  /// Returns the copies from the coarsest to the finest. Each has the views of subset().
  const std::vector<Reduction>& levels() const { return levels_; }
  /// Returns the views from which the models are made, in ascending order.
  const std::vector<Index>& subset() const { return levels_.back().views; }
  /// Returns how many threads have the memory to match a view each.
  Index matching_threads() const { return matching_threads_; }
  /// Reads at most as many views as the subset has, and returns them once for each level.
  std::vector<Array> read(const std::vector<Index>& views) const;

 private:
  bool object_reaches_the_sides(const Geometry& geometry) const;
  Reduction finest_level(const Geometry& geometry) const;
  void share_memory(const Geometry& geometry);

  const CorrectedSource& frames_;
  const StopToken stop_;
  const Coverage coverage_;
  const bool is_truncated_;
  std::vector<Reduction> levels_;
  Index matching_threads_ = 1;
};

}  // namespace ctrecon
