#include "jobs/volume_job.hpp"

#include <fmt/core.h>

#include "base/notice.hpp"
#include "output/stored_work.hpp"
#include "output/volume_output.hpp"
#include "scan/scan_checks.hpp"

namespace ctrecon {

void notify_of_done_output(const Output& output, const NoticeCallback& on_notice) {
  notify(on_notice, fmt::format("{} is done already", output.path.string()));
  if (std::error_code ignored;
      !output.preview.empty() && output.shard.count == 1 && !std::filesystem::exists(output.preview, ignored))
    notify(on_notice, fmt::format("{} is drawn only as the volume is written", output.preview.string()));
}

VolumeJob::VolumeJob(std::string_view method, Scan scan, Grid grid, Output output, std::vector<OptionValue> options)
    : scan_(std::move(scan)),
      grid_(std::move(grid)),
      output_(std::move(output)),
      record_({.method = method,
               .scan = scan_,
               .grid = grid_,
               .options = std::move(options),
               .output_options = values_of(output_)}) {}

JobOutline VolumeJob::outline_of_files() const {
  check_volume_output(output_);
  // The notices are left to the run, so that the user gets each once.
  check_before_reading(ScanContents::of(scan_), [](std::string_view /*notice*/) {});
  JobOutline outline = record_.outline_of(output_);
  outline.read_bytes = stored_bytes(scan_);
  outline.written_bytes = grid_.size().prod() * voxel_bytes(VolumeTarget(output_).voxels.type);
  return outline;
}

bool VolumeJob::is_done(const WarningLog& log) const {
  if (!output_.resume && output_.shard.count == 1) return false;
  const JobIdentity& identity = record_.identity();
  if (!identity.is_known())
    throw InputError("a scan in memory can be neither resumed nor cut into shards; open it from a file");
  check_volume_output(output_);
  if (!identity.has_finished(output_)) return false;
  log.repeat(warnings_in(stored_record(output_)));
  log.check_strict();
  remove_slabs(output_, identity);
  notify_of_done_output(output_, log);
  return true;
}

}  // namespace ctrecon
