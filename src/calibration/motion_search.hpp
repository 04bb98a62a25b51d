#pragma once

#include "calibration/motion_steps.hpp"
#include "corrections/corrected_source.hpp"
#include "scan/scan_contents.hpp"

namespace ctrecon {

/// What projection matching finds, before it is judged. Each column of an array belongs to one selected view, and
/// holds its column and its row in the scan's binned pixels.
struct MotionFit {
  Eigen::Array2Xd shifts;
  Eigen::Array2Xd standard_errors;
  /// What is added to the orbit's roll, and the standard error of that, in radians.
  double roll = 0;
  double roll_error = 0;
  /// The unknowns that the views fix. The others are 0.
  MotionFreedom freedom{};
  /// The size of the pixels that were matched last.
  Eigen::Array2d resolution = Eigen::Array2d::Ones();
  /// The root mean square of the step that the model's own errors would have caused. It has been allowed for.
  Eigen::Array2d model_bias = Eigen::Array2d::Zero();
  /// The least part of the views' detail that a model left unexplained, at any resolution.
  double mismatch = 1;
  /// The object is wider than the field of view.
  bool is_truncated = false;
  /// The views move along the axis, as in a helix.
  bool travels = false;
};

/// Says what is known of a scan's axis beforehand.
struct KnownAxis {
  /// An arc cannot tell a part of the center column from a displacement of the object. A center column that is
  /// known settles that part. Otherwise the center is fitted together with the displacement.
  bool center_column = true;
  bool roll = false;
  /// If the roll was calibrated from the scan as it moved, this holds the roll that the scan had before, in
  /// degrees.
  std::optional<double> roll_before_calibration{};
};

/// Finds each view's shift by projection matching (Gürsoy and others, 2017). `frames` are the scan's line
/// integrals. Throws CalibrationTooLarge, or NoMotionModel if FDK cannot reconstruct the scan.
MotionFit search_motion(const ScanContents& scan, const CorrectedSource& frames, KnownAxis known,
                        const StopToken& stop);

/// Returns the scan with further shifts in its binned pixels, and with `roll` degrees added to its orbit's roll.
ScanContents with_shifts_and_roll(ScanContents scan, const Eigen::Array2Xd& shifts, double roll);

}  // namespace ctrecon
