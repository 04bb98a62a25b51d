#include "jobs/sweep_job.hpp"

#include <fmt/core.h>

#include "calibration/sweep_sheet.hpp"
#include "ctrecon/scan_calibration.hpp"
#include "jobs/scan_reconstruction.hpp"
#include "jobs/stack_opening.hpp"
#include "options/table.hpp"
#include "output/warning_log.hpp"

namespace ctrecon {
namespace {

/// Calls `work`, and puts the flag and its value before the message of any InputError.
template <class Work>
void for_swept_value(const SweptFlag& flag, double value, Work work) {
  try {
    work();
  } catch (const InputError& error) {
    throw InputError(fmt::format("with {} {}: {}", flag.name, flag.text_for(value), error.what()));
  }
}

SweptFlag swept_flag_of(const Sweep& sweep) {
  const Option* const row = find_option(sweep.option);
  // A row without a name for its value only shares the flag of the row before it.
  if (row == nullptr || row->value_name.empty()) {
    throw InputError(
        fmt::format("'{}' cannot be swept; name a numeric option of the scan or of FDK, such as "
                    "center_column, roll or cutoff",
                    sweep.option));
  }
  std::string text = std::string(row->flag) + "=";
  for (const double number : sweep.before) text += fmt::format("{},", number);
  text += "1:2";  // The parser needs a range, whose values are replaced below.
  for (const double number : sweep.after) text += fmt::format(",{}", number);
  SweptFlag flag = parse_swept_flag(text);
  flag.values = sweep.values;
  return flag;
}

}  // namespace

Array sweep_flag(const ScanSource& source, const ScanOptions& scan_options, const FdkOptions& options,
                 const SweptFlag& flag, const std::function<Grid(const Scan&)>& grid_for, const Output& sheet) {
  const double middle = flag.values[flag.values.size() / 2];
  ScanOptions of_scan = scan_options;
  FdkOptions of_method = options;
  flag.set(middle, of_scan, of_method);
  const StackOpening opening(source, of_scan);

  // A range most often goes wrong at its ends, so those are checked before any pixel is read.
  of_scan.on_notice = drop_notice;
  for (const double value : {flag.values.front(), flag.values.back()}) {
    if (flag.is_of_method) break;
    flag.set(value, of_scan, of_method);
    for_swept_value(flag, value, [&] { StackOpening(source, of_scan).as_given(); });
  }

  const Scan middle_scan = opening.measured();
  const ScanContents& contents = ScanContents::of(middle_scan);
  const WarningLog log(options.on_notice, sheet.strict, contents.warnings);
  of_method.on_notice = log;
  SweepSheet slices(grid_for(middle_scan), flag.values, sheet, contents.files, of_method);
  if (contents.resolved_options) {
    of_scan = *contents.resolved_options;
    of_scan.on_notice = drop_notice;
  }
  for (const double value : flag.values) {
    log.check_strict();
    for_swept_value(flag, value, [&] {
      FdkOptions own = slices.options_for_next();
      flag.set(value, of_scan, own);
      of_scan.on_progress = [&own](double /*fraction*/) { return own.on_progress(0); };
      const Scan scan =
          flag.is_of_method || value == middle ? middle_scan : StackOpening(source, of_scan, &opening).measured();
      ScanReconstruction(scan, slices.slice(), own, {{0, 1}}).run(slices.add_slice());
    });
  }
  if (slices.slices_are_equal())
    notify(log,
           fmt::format("all slices are equal, so these values of {} make no difference to this slice", flag.name));
  log.check_strict();
  contents.file_states.check_unchanged();
  slices.commit(SweepSheet::Greys::of_all_slices);
  return slices.slices();
}

Array sweep_option(const ScanSource& source, const Grid& grid, const Sweep& sweep, const Output& sheet,
                   const ScanOptions& scan_options, const FdkOptions& options) {
  if (sweep.values.empty()) throw InputError("the sweep has no values; give at least one");
  const auto given_grid = [&](const Scan& /*scan*/) { return grid; };
  return sweep_flag(source, scan_options, options, swept_flag_of(sweep), given_grid, sheet);
}

}  // namespace ctrecon
