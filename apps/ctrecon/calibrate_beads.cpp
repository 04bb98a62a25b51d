#include "calibrate_beads.hpp"

#include <fmt/format.h>

#include <array>

#include "calibration/remarks.hpp"
#include "ctrecon/beads.hpp"
#include "ctrecon/errors.hpp"
#include "files/pending_file.hpp"
#include "options/parsers.hpp"

namespace ctrecon::cli {
namespace {

struct BeadResult {
  const char* keyword;
  const char* flag;
  FittedValue fitted;
};

std::array<BeadResult, 6> results_of(const BeadCalibration& found) {
  return {{{"source_to_axis", "sod", found.source_to_axis},
           {"source_to_detector", "sdd", found.source_to_detector},
           {"center_column", "center-column", found.center_column},
           {"center_row", "center-row", found.center_row},
           {"roll", "roll", found.roll},
           {"detector_yaw", "detector-yaw", found.detector_yaw}}};
}

std::string bead_flags(const BeadCalibration& found) {
  std::string text;
  for (const BeadResult& result : results_of(found))
    text += fmt::format("{}--{} {:.4f}", text.empty() ? "" : " ", result.flag, result.fitted.value);
  return found.reverse_angles ? text + " --reverse-angles" : text;
}

std::string bead_json(const BeadCalibration& found, const ScanOptions& options) {
  std::string text;
  for (const BeadResult& result : results_of(found)) {
    text += fmt::format(R"("{0}": {1:.4f}, "{0}_error": {2:.3g}, )", result.keyword, result.fitted.value,
                        result.fitted.error);
  }
  return fmt::format(
      R"({{{}"residual": {:.3g}, "beads": {}, "views": {}, "confidence": "{}", "reversed_fits_better": {}}})", text,
      found.residual, found.beads, found.views, name_of(found.confidence),
      found.reverse_angles != options.reverse_angles);
}

/// Returns the result as a settings file, together with the given flags on which it depends.
std::string bead_settings(const BeadCalibration& found, const ScanOptions& options) {
  std::string text =
      fmt::format("# From ctrecon calibrate --beads, with {} confidence.\n", name_of(found.confidence));
  for (const BeadResult& result : results_of(found))
    text += fmt::format("{} = {:.4f}  # +- {:.2g}\n", result.flag, result.fitted.value, result.fitted.error);
  if (options.pixel_width && options.pixel_height)
    text += fmt::format("pixel-size = [{}, {}]\n", *options.pixel_width, *options.pixel_height);
  if (options.detector_tilt) text += fmt::format("detector-tilt = {}\n", *options.detector_tilt);
  if (options.framing.transpose) text += "transpose = true\n";
  if (options.framing.flip_rows) text += "flip-rows = true\n";
  if (options.framing.flip_columns) text += "flip-columns = true\n";
  return found.reverse_angles ? text + "reverse-angles = true\n" : text;
}

}  // namespace

Flag beads_flag(std::optional<double>& spacing) {
  return {"--beads", "MM",
          "The scan shows one line of beads this far apart; also find the distances, the center row and the yaw",
          [&spacing](const std::string& text) { spacing = parse_number(text); }};
}

std::string run_bead_calibration(const ScanArguments& input, Index host_memory, double spacing, Format format,
                                 const std::filesystem::path& save, const Output& sheet) {
  if (!sheet.path.empty() || input.options.find_motion) {
    throw InputError(
        "--beads goes with neither --sweep nor --motion; use --save, and give that file to a second command with "
        "--settings");
  }
  Progress progress;
  const BeadCalibration found = calibrate_beads(input.path, spacing, input.reporting_to(progress, host_memory));
  for (const std::string& remark : found.remarks) progress.print(remark);
  progress.check_strict(sheet.strict);
  if (!save.empty()) {
    const std::string text = bead_settings(found, input.options);
    PendingFile file({.path = save, .overwrite = true});
    file.file().write(0, std::ssize(text), text.data());
    file.commit();
  }
  switch (format) {
    case Format::text: return bead_flags(found);
    case Format::json: return bead_json(found, input.options);
  }
  return {};
}

}  // namespace ctrecon::cli
