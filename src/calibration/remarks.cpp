#include "calibration/remarks.hpp"

#include <fmt/core.h>

#include <cmath>

#include "options/messages.hpp"

namespace ctrecon {
namespace {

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

const char* name_of(Confidence confidence) {
  switch (confidence) {
    case Confidence::low: return "low";
    case Confidence::medium: return "medium";
    case Confidence::high: return "high";
  }
  return "";
}

std::string as_flags(const Calibration& found) {
  return format_message("`center_column={:.2f}` `roll={:.3f}`{}", found.center_column, found.roll,
                        found.reverses_angles ? with_option_names(" `reverse_angles`") : "");
}

std::vector<std::string> remarks_on(const Calibration& found, const ScanContents& scan) {
  std::vector<std::string> remarks{
      fmt::format("{} confidence: the center is +- {:.2f} pixels and the roll {}; opposite rays agree in {:.0f}% "
                  "of their detail",
                  name_of(found.confidence), found.center_column_error,
                  found.roll_error ? fmt::format("+- {:.3f} degrees", *found.roll_error)
                                   : fmt::format("is kept at {:.3f}", found.roll),
                  100 * std::max(1 - found.mismatch, 0.0))};
  if (scan.axis_is_unconfirmed) compare_with_file(found, scan, remarks);
  if (found.reversed_fits_better) {
    remarks.emplace_back(found.reverses_angles
                             ? "the images show the opposite direction of rotation to that read from the file"
                             : with_option_names("warning: the opposite direction of rotation fits better; add "
                                                 "`reverse_angles`, or leave it out if it is given"));
  }
  if (found.confidence != Confidence::high) {
    remarks.push_back(
        std::string(found.confidence == Confidence::low ? "warning: this may be wrong; " : "to be sure, ") +
        with_option_names("check the angles and `transpose`, and look at 'ctrecon calibrate --sweep FILE.png'"));
  }
  return remarks;
}

}  // namespace ctrecon
