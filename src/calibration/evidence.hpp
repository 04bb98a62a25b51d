#pragma once

#include <optional>

#include "ctrecon/calibration.hpp"
#include "scan/scan_contents.hpp"

namespace ctrecon {

/// What a scan's opposite rays show of its axis, and what they leave open. Lengths are in the pixels of the cropped
/// and binned scan, and angles are in degrees.
struct Evidence {
  enum class Direction { as_given, reversed, not_shown, not_checked };

  double column = 0;
  double column_error = 0;
  double roll = 0;
  /// It is empty if the roll was not fitted, or if the rays do not show it.
  std::optional<double> roll_error{};
  /// True if the caller asked to keep the roll.
  bool roll_is_given = false;
  /// True if `roll` is the estimate, and false if it is the scan's own.
  bool roll_is_estimated = false;
  double mismatch = 1;
  Direction direction = Direction::not_shown;
  /// How far the object's image moved from the first view to the last, if it clearly did.
  std::optional<double> drift{};
  bool is_full_circle = false;
  /// The angle that the views span, if it is too small for the rays through the axis to have opposites.
  std::optional<double> insufficient_arc{};
  /// True if the rays also fit another column.
  bool is_ambiguous = false;
  /// True if nothing changes over a full circle, so that the axis is merely the image's line of symmetry.
  bool rests_on_symmetry = false;
  /// What was compared, as the remarks call it.
  const char* compared = "opposite rays";
  /// True if the scan is no plain circle, so that its roll is kept without being measured.
  bool fits_center_only = false;
  /// The feed of a helix that goes with `direction`, if the scan's own feed and direction fit clearly worse.
  std::optional<double> better_feed{};
};

/// Judges the evidence, and returns it in the detector's own pixels, with its confidence and its remarks.
Calibration conclusion_from(const Evidence& evidence, const ScanContents& scan);

}  // namespace ctrecon
