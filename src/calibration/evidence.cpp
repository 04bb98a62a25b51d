#include "calibration/evidence.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/notice.hpp"
#include "base/units.hpp"
#include "calibration/axis_fit.hpp"
#include "calibration/detector_corner.hpp"
#include "calibration/remarks.hpp"
#include "geometry/beam.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// A reason why the confidence is not high. It is a warning if the volume may be wrong because of it.
struct Doubt {
  Confidence most;
  bool is_warning;
  std::string text;
};

constexpr const char* kLookAtSweep = "look at 'ctrecon calibrate --sweep FILE.png'";

/// Returns the parts of the geometry that the user should check if the rays disagree.
std::string what_to_check(const ScanContents& scan) {
  if (!scan.orbit) return with_option_names("the vectors and `transpose`");
  if (scan.orbit->feed != 0) return with_option_names("the angles, `feed` and `transpose`");
  return with_option_names(scan.orbit->axis_tilt != 0 ? "the angles, `axis_tilt` and `transpose`"
                                                      : "the angles and `transpose`");
}

std::optional<Doubt> doubt_of_center(const Evidence& found, const ScanContents& scan) {
  const auto wrong = [](const std::string& why) {
    return Doubt{Confidence::low, true,
                 fmt::format("the center may be wrong, because {}, and {}", why, kLookAtSweep)};
  };
  if (found.insufficient_arc) {
    return wrong(
        fmt::format("the angles span only {:.4g} degrees, so only the fan's outer rays have opposites; take "
                    "the center from a whole scan if there is one",
                    *found.insufficient_arc));
  }
  if (!(found.column_error < 1) || found.mismatch > kUnrelated)
    return wrong(fmt::format("{} hardly agree on it; check {}", found.compared, what_to_check(scan)));
  if (found.is_ambiguous) {
    return wrong(with_option_names(
        "the scan or a part of it also fits another; check the angles, `transpose` and whether the scan is whole"));
  }
  if (found.rests_on_symmetry) {
    return Doubt{Confidence::medium, false,
                 "opposite rays agree only in what all views share, so the center is the image's line of symmetry; "
                 "check the angles unless the object is round"};
  }
  if (found.column_error < 0.25 && found.mismatch < 0.35) return std::nullopt;
  return Doubt{Confidence::medium, false,
               fmt::format("to be sure, check {}, and {}", what_to_check(scan), kLookAtSweep)};
}

std::optional<Doubt> doubt_of_roll(const Evidence& found, const ScanContents& scan) {
  // Neither vectors nor a cylindrical detector take a roll.
  if (!scan.orbit || scan.orbit->detector_shape != DetectorShape::flat) return std::nullopt;
  if (found.fits_center_only && !found.roll_is_given) {
    return Doubt{Confidence::medium, false,
                 with_option_names("the roll is not measured on this kind of scan; a plain circle or a line of "
                                   "beads shows it, and `roll` then sets it")};
  }
  const CircularOrbit& orbit = *scan.orbit;
  // The roll's standard error may move the detector's corner by half a pixel, and is never above 0.25 degrees.
  const double most_error = std::min(degrees(0.5 / distance_to_corner(orbit.columns, orbit.rows)), 0.25);
  if (found.roll_is_given || (found.is_full_circle && found.roll_error.value_or(HUGE_VAL) < most_error))
    return std::nullopt;
  return Doubt{Confidence::medium, false,
               format_message("this scan {}; a full circle of an object with detail in many rows shows it, and "
                              "`roll` then sets it",
                              found.roll_error ? "shows the roll only roughly" : "does not show the roll")};
}

std::optional<Doubt> doubt_of_direction(const Evidence& found, const ScanContents& scan) {
  if (found.better_feed) {
    const bool is_reversed = found.direction == Evidence::Direction::reversed;
    return Doubt{Confidence::low, true,
                 format_message("the helix fits better with `feed={}`{}", *found.better_feed,
                                is_reversed ? with_option_names(" and the opposite direction of rotation; also add "
                                                                "`reverse_angles`, or leave it out if it is given")
                                            : "")};
  }
  switch (found.direction) {
    case Evidence::Direction::as_given:
    case Evidence::Direction::not_checked: break;
    case Evidence::Direction::reversed:
      if (scan.direction_is_unconfirmed) {
        return Doubt{Confidence::high, false,
                     "the images show the opposite direction of rotation to that read from the file"};
      }
      return Doubt{Confidence::low, true,
                   with_option_names("the opposite direction of rotation fits better; add `reverse_angles`, or "
                                     "leave it out if it is given")};
    case Evidence::Direction::not_shown:
      // In a parallel beam, the other direction only mirrors the volume, as a flipped detector does.
      if (is_parallel(scan.orbit_to_calibrate().beam)) break;
      return Doubt{Confidence::medium, false,
                   "both directions of rotation fit about as well, so the given one is kept"};
  }
  return std::nullopt;
}

std::optional<Doubt> doubt_of_stillness(const Evidence& found, const ScanContents& scan) {
  if (!found.drift) return std::nullopt;
  return Doubt{
      Confidence::medium, true,
      format_message(
          "the object seems to have moved by about {:.1f} pixels during the scan, which blurs the "
          "volume and may bias the center and the roll; check the angles, or undo it with `find_motion=auto|True`",
          *found.drift * static_cast<double>(scan.selection.framing.bin_columns))};
}

std::string summary_of(const Calibration& found, const Evidence& evidence, bool has_roll) {
  std::string roll = fmt::format("is kept at {:.3f}", found.roll);
  if (found.roll_error) {
    const std::string error = fmt::format("+- {:.3f} degrees", *found.roll_error);
    roll = evidence.roll_is_estimated ? error : fmt::format("{} {}", roll, error);
  }
  return fmt::format("{} confidence: the center is +- {:.2f} pixels{}; {} agree in {:.0f}% of their detail",
                     name_of(found.confidence), found.center_column_error, has_roll ? " and the roll " + roll : "",
                     evidence.compared, 100 * std::max(1 - found.mismatch, 0.0));
}

void compare_with_file(const Calibration& found, const ScanContents& scan, std::vector<std::string>& remarks) {
  const Selection& selection = scan.selection;
  const double stated = selection.detector_column(scan.orbit->center_column.value());
  const double middle = middle_of(selection.oriented[2]);
  const double tolerance = std::max(0.25, 2 * found.center_column_error);
  if (std::abs(found.center_column - stated) > tolerance) {
    const char* hint = "";
    if (std::abs(2 * middle - stated - found.center_column) < tolerance)
      hint = ", which is the file's offset with the other sign";
    if (std::abs(stated - middle) < 1e-6) hint = "; the file's is the middle, so it may never have been measured";
    remarks.push_back(fmt::format("the file's center column is {:.2f}, but the images show {:.2f}{}", stated,
                                  found.center_column, hint));
  }
  if (std::abs(found.roll - scan.orbit->roll) > std::max(0.02, 2 * found.roll_error.value_or(0))) {
    remarks.push_back(
        fmt::format("the file's roll is {:.3f}, but the images show {:.3f}", scan.orbit->roll, found.roll));
  }
}

}  // namespace

Calibration conclusion_from(const Evidence& evidence, const ScanContents& scan) {
  const double error =
      std::min(std::hypot(evidence.column_error, 0.01), static_cast<double>(scan.selection.binned_shape()[2]));
  const bool reversed = evidence.direction == Evidence::Direction::reversed;
  Calibration found{.center_column = scan.selection.detector_column(evidence.column),
                    .roll = evidence.roll,
                    .center_column_error = error * static_cast<double>(scan.selection.framing.bin_columns),
                    .roll_error = evidence.roll_error,
                    .mismatch = evidence.mismatch,
                    .confidence = Confidence::high,
                    .reversed_fits_better = reversed,
                    .reverses_angles = reversed && scan.direction_is_unconfirmed && !evidence.better_feed};
  if (scan.axis_is_unconfirmed) compare_with_file(found, scan, found.remarks);
  for (const std::optional<Doubt>& doubt : {doubt_of_direction(evidence, scan), doubt_of_roll(evidence, scan),
                                            doubt_of_stillness(evidence, scan), doubt_of_center(evidence, scan)}) {
    if (!doubt) continue;
    found.confidence = std::min(found.confidence, doubt->most);
    found.remarks.push_back(std::string(doubt->is_warning ? kWarningPrefix : "") + doubt->text);
  }
  found.remarks.insert(found.remarks.begin(), summary_of(found, evidence, scan.orbit.has_value()));
  return found;
}

}  // namespace ctrecon
