#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "base/notice.hpp"
#include "calibrate_beads.hpp"
#include "calibrate_settings.hpp"
#include "calibrate_sweep.hpp"
#include "calibration/remarks.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/shifts.hpp"
#include "jobs/calibrate_job.hpp"
#include "scan/correction_options.hpp"
#include "shared_flags.hpp"

namespace ctrecon::cli {
namespace {

struct CalibrateArguments {
  FdkJobArguments job;
  Format format = Format::text;
  std::filesystem::path save;
  Output sheet;
  SweepOptions sweep;
  std::optional<double> bead_spacing;
  GivenScanFlags given;
  std::vector<std::string> own_flags;
};

/// The corrections that were estimated, each as its key in the record and the text of its flag.
using FoundCorrections = std::vector<std::pair<std::string, std::string>>;

std::string flag_name(const std::string& keyword) { return std::string(find_option(keyword)->flag.substr(2)); }

std::string as_text(const Calibration& found, const Shifts& shifts, const FoundCorrections& corrections) {
  std::string text = as_flags(found) + (shifts.empty() ? "" : " --motion auto");
  for (const auto& [keyword, value] : corrections) text += fmt::format(" --{} {}", flag_name(keyword), value);
  return text;
}

std::string as_json(const Calibration& found, const Shifts& shifts, const FoundCorrections& corrections) {
  std::string more;
  for (const Shift& shift : shifts)
    more += fmt::format("{}[{:.3f}, {:.3f}]", more.empty() ? R"(, "shifts": [)" : ", ", shift.column, shift.row);
  if (!shifts.empty()) more += "]";
  for (const auto& [keyword, value] : corrections) more += fmt::format(R"(, "{}": "{}")", keyword, value);
  return fmt::format(
      R"({{"center_column": {:.3f}, "roll": {:.4f}, "center_column_error": {:.3g}, "roll_error": {}, "mismatch": {:.3g}, "confidence": "{}", "reversed_fits_better": {}{}}})",
      found.center_column, found.roll, found.center_column_error,
      found.roll_error ? fmt::format("{:.3g}", *found.roll_error) : "null", found.mismatch,
      name_of(found.confidence), found.reversed_fits_better, more);
}

/// Returns the name of the table of shifts that goes with a settings file.
std::filesystem::path shift_table_of(std::filesystem::path settings) {
  return settings.replace_extension(".shifts.txt");
}

/// Writes the result as a settings file, together with the given flags of the scan. Any shifts go into a table
/// beside it.
void save(const Calibration& found, const Shifts& shifts, const FoundCorrections& corrections,
          const CalibrateArguments& arguments) {
  const std::filesystem::path& path = arguments.save;
  std::vector<FlagValue> flags{{"--center-column", fmt::format("{:.2f}", found.center_column)}};
  // A given roll is kept, and so is written with all its digits.
  if (!arguments.job.scan.options.roll) flags.push_back({"--roll", fmt::format("{:.3f}", found.roll)});
  std::ranges::move(arguments.given.for_file(path, {"--center-column"}), std::back_inserter(flags));
  if (found.reverses_angles) flags.push_back({"--reverse-angles", std::nullopt});
  for (const auto& [keyword, value] : corrections) flags.push_back({"--" + flag_name(keyword), value});
  if (!shifts.empty()) flags.push_back({"--shifts", shift_table_of(path).filename().string()});
  const std::string text = fmt::format("# From ctrecon calibrate, with {} confidence.\n{}",
                                       name_of(found.confidence), settings_text(flags));
  if (!shifts.empty()) {
    std::string table = "# column row\n";
    for (const Shift& shift : shifts) table += fmt::format("{:.3f} {:.3f}\n", shift.column, shift.row);
    write_text(shift_table_of(path), table);
  }
  write_text(path, text);
}

/// Takes the options as they were given, and the record of the scan after the estimates.
FoundCorrections corrections_in(const Json& record, const ScanOptions& given) {
  const WantedEstimates wanted(given.corrections);
  FoundCorrections corrections;
  for (const auto& [keyword, is_wanted] : {std::pair{"outliers", wanted.outliers},
                                           {"rings", wanted.rings},
                                           {"beam_hardening", wanted.beam_hardening},
                                           {"metal", wanted.metal}}) {
    if (!is_wanted || !record.contains(keyword)) continue;
    const Json& value = record[keyword];
    corrections.emplace_back(keyword, value.is_string() ? value.get<std::string>() : value.dump());
  }
  return corrections;
}

/// Draws the sweep about the axis that was found.
void sweep_about(const Calibration& found, const CalibrateArguments& arguments, Progress& progress) {
  FdkJobArguments job = arguments.job;
  job.scan.options.center_column = found.center_column;
  job.scan.options.roll = found.roll;
  job.scan.options.reverse_angles = job.scan.options.reverse_angles || found.reverses_angles;
  job.scan.options.find_axis = false;
  job.scan.options.on_notice = drop_notice;  // The calibration has given the notices about the scan.
  run_sweep(job, arguments.sweep, arguments.sheet, progress);
}

void check_outputs(const CalibrateArguments& arguments) {
  if (arguments.sheet.path.empty()) {
    if (has_range(arguments.sweep)) throw InputError("--sweep-range needs --sweep FILE.png");
    if (std::ranges::count(arguments.own_flags, "--preview-window") > 0)
      throw InputError("--preview-window needs --sweep FILE.png");
  }
  std::error_code ignored;
  for (const auto& [path, ending] : {std::pair{arguments.save, ".toml"}, {arguments.sheet.path, ".png"}}) {
    if (path.empty()) continue;
    if (path.extension() != ending || std::filesystem::equivalent(path, arguments.job.scan.path, ignored)) {
      throw InputError(fmt::format("{} must be a name of its own that ends in {}", path.string(), ending));
    }
    if (!std::filesystem::is_directory(path.parent_path() / ".", ignored)) {
      throw InputError(fmt::format("the folder of {} does not exist; create it", path.string()));
    }
    if (!arguments.sheet.overwrite && std::filesystem::exists(path, ignored)) {
      throw InputError(fmt::format("{} exists; add --overwrite to replace it", path.string()));
    }
  }
  const std::filesystem::path table = shift_table_of(arguments.save);
  if (!arguments.save.empty() && arguments.job.scan.options.find_motion && !arguments.sheet.overwrite &&
      std::filesystem::exists(table, ignored))
    throw InputError(fmt::format("{} exists; add --overwrite to replace it", table.string()));
  // A name that a settings file cannot hold is refused now, and not after the calibration.
  if (!arguments.save.empty()) settings_text(arguments.given.for_file(arguments.save));
}

std::string run(const CalibrateArguments& arguments) {
  check_outputs(arguments);
  if (arguments.bead_spacing) {
    return run_bead_calibration(arguments.job.scan, arguments.job.options.host_memory, *arguments.bead_spacing,
                                arguments.format, arguments.save, arguments.given, arguments.sheet);
  }
  Progress progress;
  // A sweep over given values is the remedy where calibration fails, so it must not depend on calibration.
  if (has_range(arguments.sweep) && arguments.save.empty() && arguments.format == Format::text) {
    FdkJobArguments job = arguments.job;
    // The middle of a range of centers stands in for the scan's own center.
    if (!arguments.sweep.flag) job.scan.options.center_column.reset();
    run_sweep(job, arguments.sweep, arguments.sheet, progress);
    return {};
  }
  const ScanArguments& input = arguments.job.scan;
  const auto [calibration, record] =
      run_calibration(input.path, input.reporting_to(progress, arguments.job.options.host_memory));
  const Calibration& found = calibration.axis;
  Shifts shifts;
  for (const auto& shift : calibration.shifts.colwise()) shifts.push_back({shift[0], shift[1]});
  for (const std::string& remark : found.remarks) progress.print(remark);
  if (!shifts.empty() && arguments.save.empty() && arguments.format == Format::text)
    progress.print("--save FILE.toml also writes the shifts, as a table for --shifts");
  for (const std::string& finding : calibration.remarks) progress.print(finding);
  const FoundCorrections corrections = corrections_in(record, input.options);
  progress.check_strict(arguments.sheet.strict);
  if (!arguments.save.empty()) save(found, shifts, corrections, arguments);
  if (!arguments.sheet.path.empty()) sweep_about(found, arguments, progress);
  switch (arguments.format) {
    case Format::text: return as_text(found, shifts, corrections);
    case Format::json: return as_json(found, shifts, corrections);
  }
  return {};
}

}  // namespace

Command calibrate_command() {
  const auto arguments = std::make_shared<CalibrateArguments>();
  const OptionList sheet_rows = options_of(arguments->sheet);
  FlagGroup own{
      "Results",
      {beads_flag(arguments->bead_spacing),
       switch_flag("--json", "Print JSON in place of flags", arguments->format, Format::json),
       path_flag("--save", "FILE.toml",
                 "Also write them, and the given flags of the scan, as a file for --settings", arguments->save),
       path_flag("--sweep", "FILE.png", "Also draw one slice for each of several centers, or values of a flag",
                 arguments->sheet.path),
       flag_of(options_of(arguments->sweep).front()),
       flag_of(*std::ranges::find(sheet_rows, "preview_window", &Option::keyword)),
       flag_of(strict_option(arguments->sheet.strict)),
       switch_flag("--overwrite", "Replace those files if they exist", arguments->sheet.overwrite, true)}};
  std::vector<FlagGroup> groups = job_flags(arguments->job, std::move(own));
  arguments->given.listen_to(groups);
  return {"calibrate",
          "Find the center column and the roll; a given --roll is kept",
          {"scan.h5", "scan.h5 --save axis.toml --sweep centers.png",
           "scan.h5 --sweep centers.png --sweep-range 500:520:2 --size 400",
           "scan.h5 --sweep rolls.png --sweep-range roll=-1:1:0.25 --slices 5:6"},
          std::move(groups),
          [arguments] { return run(*arguments); },
          /*takes_settings=*/true,
          /*outline=*/{},
          [arguments](const std::vector<std::string>& flags) { arguments->own_flags = flags; }};
}

}  // namespace ctrecon::cli
