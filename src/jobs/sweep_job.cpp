#include "jobs/sweep_job.hpp"

#include <fmt/core.h>

#include "calibration/sweep_sheet.hpp"
#include "jobs/scan_reconstruction.hpp"
#include "jobs/stack_opening.hpp"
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

}  // namespace

void sweep_flag(const std::filesystem::path& path, const ScanOptions& scan_options, const FdkOptions& options,
                const SweptFlag& flag, const std::function<Grid(const Scan&)>& grid_for, const Output& sheet) {
  const double middle = flag.values[flag.values.size() / 2];
  ScanOptions of_scan = scan_options;
  FdkOptions of_method = options;
  flag.set(middle, of_scan, of_method);
  const StackOpening opening(path, of_scan);

  // A range most often goes wrong at its ends, so those are checked before any pixel is read.
  of_scan.on_notice = drop_notice;
  for (const double value : {flag.values.front(), flag.values.back()}) {
    if (flag.is_of_method) break;
    flag.set(value, of_scan, of_method);
    for_swept_value(flag, value, [&] { StackOpening(path, of_scan).as_given(); });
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
          flag.is_of_method || value == middle ? middle_scan : StackOpening(path, of_scan, &opening).measured();
      ScanReconstruction(scan, slices.slice(), own, {{0, 1}}).run(slices.add_slice());
    });
  }
  if (slices.slices_are_equal())
    notify(log,
           fmt::format("all slices are equal, so these values of {} make no difference to this slice", flag.name));
  log.check_strict();
  contents.file_states.check_unchanged();
  slices.commit(SweepSheet::Greys::of_all_slices);
}

}  // namespace ctrecon
