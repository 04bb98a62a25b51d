#include "calibrate_beads.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "calibration/remarks.hpp"
#include "ctrecon/beads.hpp"
#include "ctrecon/errors.hpp"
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

/// Writes the result as a settings file, together with the given flags of the scan.
void save_beads(const BeadCalibration& found, const GivenScanFlags& given, const std::filesystem::path& path,
                Progress& progress) {
  std::string text =
      fmt::format("# From ctrecon calibrate --beads, with {} confidence.\n", name_of(found.confidence));
  std::vector<std::string> replaced{"--reverse-angles"};
  for (const BeadResult& result : results_of(found)) {
    text += fmt::format("{} = {:.4f}  # +- {:.2g}\n", result.flag, result.fitted.value, result.fitted.error);
    replaced.push_back(fmt::format("--{}", result.flag));
  }
  if (found.reverse_angles) text += settings_text({{"--reverse-angles", std::nullopt}});
  const std::vector<FlagValue> flags = given.for_file(path, replaced);
  write_text(path, text + settings_text(flags));
  if (flags.empty()) return;
  // The file is meant for other scans of this scanner, which may have angles and flats of their own.
  std::vector<std::string> names(flags.size());
  std::ranges::transform(flags, names.begin(), &FlagValue::flag);
  progress.print(fmt::format("{} also holds the given {}; remove from it what is true only of the scan of beads",
                             path.string(), fmt::join(names, ", ")));
}

}  // namespace

Flag beads_flag(std::optional<double>& spacing) {
  return {"--beads", "MM",
          "The scan shows one line of beads this far apart; also find the distances, the center row and the yaw",
          [&spacing](const std::string& text) { spacing = parse_number(text); }};
}

std::string run_bead_calibration(const ScanArguments& input, Index host_memory, double spacing, Format format,
                                 const std::filesystem::path& save, const GivenScanFlags& given,
                                 const Output& sheet) {
  if (!sheet.path.empty() || input.options.find_motion) {
    throw InputError(
        "--beads goes with neither --sweep nor --motion; use --save, and give that file to a second command with "
        "--settings");
  }
  Progress progress;
  const BeadCalibration found = calibrate_beads(input.path, spacing, input.reporting_to(progress, host_memory));
  for (const std::string& remark : found.remarks) progress.print(remark);
  progress.check_strict(sheet.strict);
  if (!save.empty()) save_beads(found, given, save, progress);
  switch (format) {
    case Format::text: return bead_flags(found);
    case Format::json: return bead_json(found, input.options);
  }
  return {};
}

}  // namespace ctrecon::cli
