#include <fmt/core.h>

#include <cmath>
#include <memory>

#include "base/notice.hpp"
#include "calibrate_beads.hpp"
#include "calibration/estimates.hpp"
#include "calibration/motion.hpp"
#include "calibration/remarks.hpp"
#include "ctrecon/errors.hpp"
#include "files/pending_file.hpp"
#include "files/text_file.hpp"
#include "formats/text/shift_table.hpp"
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

void write_text(const std::filesystem::path& path, const std::string& text) {
  PendingFile file({.path = path, .overwrite = true});
  file.file().write(0, std::ssize(text), text.data());
  file.commit();
}

/// Returns the name of the table of shifts that goes with a settings file.
std::filesystem::path shift_table_of(std::filesystem::path settings) {
  return settings.replace_extension(".shifts.txt");
}

/// Writes the result as a settings file, together with the flags of orientation on which it depends. Any shifts go
/// into a table beside it.
void save(const Calibration& found, const Shifts& shifts, const FoundCorrections& corrections,
          const ScanOptions& options, const std::filesystem::path& path) {
  std::string text =
      fmt::format("# From ctrecon calibrate, with {} confidence.\ncenter-column = {:.2f}\nroll = {:.3f}\n",
                  name_of(found.confidence), found.center_column, found.roll);
  for (const auto& [key, is_set] : {std::pair{"transpose", options.framing.transpose},
                                    {"flip-rows", options.framing.flip_rows},
                                    {"flip-columns", options.framing.flip_columns},
                                    {"reverse-angles", options.reverse_angles || found.reverses_angles}}) {
    if (is_set) text += fmt::format("{} = true\n", key);
  }
  for (const auto& [keyword, value] : corrections) text += fmt::format("{} = \"{}\"\n", flag_name(keyword), value);
  if (!shifts.empty()) {
    std::string table = "# column row\n";
    for (const Shift& shift : shifts) table += fmt::format("{:.3f} {:.3f}\n", shift.column, shift.row);
    write_text(shift_table_of(path), table);
    text += fmt::format("shifts = {}\n", json_string(shift_table_of(path).filename().string()).dump());
  }
  write_text(path, text);
}

ScanArguments with_axis(ScanArguments input, const Calibration& found) {
  input.options.center_column = found.center_column;
  input.options.roll = found.roll;
  input.options.reverse_angles = input.options.reverse_angles || found.reverses_angles;
  return input;
}

/// Leaves out the motion and the corrections that are to be estimated, because their estimates need the axis.
ScanArguments without_estimates(ScanArguments input) {
  input.options.corrections = ctrecon::without_estimates(input.options.corrections);
  input.options.find_motion = false;
  return input;
}

/// Finds the motion about the axis in `found`, and returns the shifts of all stored views, with any that were
/// given. `found` takes in the mean of the columns' shifts and the change of the roll. It is then judged again,
/// because the motion has made opposite rays disagree.
Shifts find_shifts(const ScanArguments& input, Index host_memory, Calibration& found, Progress& progress) {
  found.center_column = std::round(found.center_column * 100) / 100;  // The flags show no more digits.
  ScanArguments about_axis = with_axis(without_estimates(input), found);
  about_axis.options.on_notice = drop_notice;
  const Scan scan = about_axis.open(progress, host_memory);
  const CalibrationOptions options{input.options.roll.has_value(), drop_notice, progress.on_progress()};
  Motion motion = find_motion_about(scan, {.center_column = false, .roll = options.keep_roll}, drop_notice,
                                    StopToken::at_start(options.on_progress));
  Calibration steady = calibrate(ScanContents::wrap(with_motion(ScanContents::of(scan), motion)), options);

  const double mean = std::round(motion.shifts.row(0).mean() * 100) / 100;
  motion.shifts.row(0) -= mean;
  steady.center_column = found.center_column + mean;
  steady.roll = found.roll + motion.roll;
  steady.reversed_fits_better = found.reverses_angles || steady.reversed_fits_better;
  steady.reverses_angles = found.reverses_angles;
  steady.remarks.insert(steady.remarks.end(), motion.remarks.begin(), motion.remarks.end());
  found = steady;
  Shifts shifts = shifts_of_stored_views(ScanContents::of(scan), motion);
  const std::filesystem::path& given = input.options.shifts;
  if (given.empty()) return shifts;
  return sum_of(parse_shift_table(read_text_file(given), given.string(), std::ssize(shifts)), shifts);
}

/// Estimates the corrections about the axis that was found, and prints the findings.
FoundCorrections estimate_corrections(ScanArguments input, Index host_memory, Progress& progress) {
  const WantedEstimates wanted(input.options.corrections);
  if (!wanted.any()) return {};
  input.options.on_notice = [](std::string_view /*given once already*/) {};
  const Json record = ScanContents::of(input.open(progress, host_memory)).record;
  for (const Json& finding : record.value("estimates", Json::array())) progress.print(finding.get<std::string>());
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

/// Draws the sweep. By default it shows nine centers about the one found, one voxel apart, on slices of at most 512
/// voxels a side.
void sweep(const CalibrateArguments& arguments, const std::optional<Calibration>& found, Progress& progress) {
  ScanArguments input = arguments.job.scan;
  input.options.find_axis = false;
  if (found) {
    input = with_axis(input, *found);
    input.options.on_notice = [](std::string_view /*given once already*/) {};
  } else {
    input.options.center_column = arguments.sweep.center_columns[arguments.sweep.center_columns.size() / 2];
  }
  const Scan scan = input.open(progress, arguments.job.options.host_memory);
  const Grid native = field_of_view(scan.geometry());
  ScanAndGrid job = arguments.job;
  if (!job.volume.grid.voxel_size && !job.volume.grid.size)
    job.volume.grid.voxel_size = native.voxel_size() * std::ceil(static_cast<double>(native.size().x()) / 512);
  const Grid grid = job.grid_for(scan, progress);

  std::vector<double> centers = arguments.sweep.center_columns;
  const double step = std::max(std::round(grid.voxel_size().x() / native.voxel_size().x()), 1.0) *
                      static_cast<double>(input.options.framing.bin_columns);
  for (int i = -4; i <= 4 && arguments.sweep.center_columns.empty(); ++i)
    centers.push_back(std::round(100 * *input.options.center_column) / 100 + i * step);
  FdkOptions options = arguments.job.options;
  options.on_progress = progress.on_progress();
  options.on_notice = progress.on_notice();
  progress.check_strict(arguments.sheet.strict);
  sweep_centers(scan, grid, centers, arguments.sheet, options);
  progress.print(
      fmt::format("wrote {}: one slice for each of {} centers", arguments.sheet.path.string(), centers.size()));
}

void check_outputs(const CalibrateArguments& arguments) {
  if (!arguments.sweep.center_columns.empty() && arguments.sheet.path.empty())
    throw InputError("--sweep-range needs --sweep FILE.png");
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
}

std::string run(const CalibrateArguments& arguments) {
  check_outputs(arguments);
  if (arguments.bead_spacing) {
    return run_bead_calibration(arguments.job.scan, arguments.job.options.host_memory, *arguments.bead_spacing,
                                arguments.format, arguments.save, arguments.sheet);
  }
  ScanArguments input = arguments.job.scan;
  input.options.find_axis = false;
  Progress progress;
  // A sweep over given centers is the remedy where calibration fails, so it must not depend on calibration.
  if (!arguments.sweep.center_columns.empty() && arguments.save.empty() && arguments.format == Format::text) {
    sweep(arguments, std::nullopt, progress);
    return {};
  }
  Calibration found = calibrate(without_estimates(input).open(progress, arguments.job.options.host_memory),
                                {input.options.roll.has_value(), progress.on_notice(), progress.on_progress()});
  const Shifts shifts =
      input.options.find_motion ? find_shifts(input, arguments.job.options.host_memory, found, progress) : Shifts();
  for (const std::string& remark : found.remarks) progress.print(remark);
  if (!shifts.empty() && arguments.save.empty() && arguments.format == Format::text)
    progress.print("--save FILE.toml also writes the shifts, as a table for --shifts");
  const FoundCorrections corrections =
      estimate_corrections(with_axis(input, found), arguments.job.options.host_memory, progress);
  progress.check_strict(arguments.sheet.strict);
  if (!arguments.save.empty()) save(found, shifts, corrections, input.options, arguments.save);
  if (!arguments.sheet.path.empty()) sweep(arguments, found, progress);
  switch (arguments.format) {
    case Format::text: return as_text(found, shifts, corrections);
    case Format::json: return as_json(found, shifts, corrections);
  }
  return {};
}

}  // namespace

Command calibrate_command() {
  const auto arguments = std::make_shared<CalibrateArguments>();
  FlagGroup own{
      "Results",
      {beads_flag(arguments->bead_spacing),
       switch_flag("--json", "Print JSON in place of flags", arguments->format, Format::json),
       path_flag("--save", "FILE.toml", "Also write them as a file for --settings", arguments->save),
       path_flag("--sweep", "FILE.png", "Also draw one slice for each of several centers", arguments->sheet.path),
       flag_of(options_of(arguments->sweep).front()), flag_of(strict_option(arguments->sheet.strict)),
       switch_flag("--overwrite", "Replace those files if they exist", arguments->sheet.overwrite, true)}};
  return {"calibrate",
          "Find the center column and the roll; a given --roll is kept",
          {"scan.h5", "scan.h5 --save axis.toml --sweep centers.png",
           "scan.h5 --sweep centers.png --sweep-range 500:520:2 --size 400"},
          job_flags(arguments->job, std::move(own)),
          [arguments] { return run(*arguments); }};
}

}  // namespace ctrecon::cli
