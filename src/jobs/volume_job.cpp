#include "jobs/volume_job.hpp"

#include <fmt/core.h>

#include "base/notice.hpp"
#include "output/stored_work.hpp"
#include "output/volume_output.hpp"
#include "scan/scan_checks.hpp"
#include "volumes/pending_folder.hpp"

namespace ctrecon {

void notify_of_done_output(const Output& output, const NoticeCallback& on_notice) {
  notify(on_notice, fmt::format("{} is done already", output.path.string()));
  if (std::error_code ignored;
      !output.preview.empty() && output.shard.count == 1 && !std::filesystem::exists(output.preview, ignored))
    notify(on_notice, fmt::format("{} is drawn only as the volume is written", output.preview.string()));
}

void warn_as_made(const std::filesystem::path& volume, const Warnings& stored, const NoticeCallback& on_notice) {
  for (const std::string& warning : stored)
    warn(on_notice, fmt::format("when {} was made: {}", without_last_slash(volume).filename().string(), warning));
}

bool is_done_already(const Output& output, const JobIdentity& identity, const WarningLog& log) {
  if (!output.resume && output.shard.count == 1) return false;
  if (!identity.is_known())
    throw InputError("a scan in memory can be neither resumed nor cut into shards; open it from a file");
  check_volume_output(output);
  if (!identity.has_finished(output)) return false;
  log.repeat(warnings_in(stored_record(output)));
  log.check_strict();
  remove_slabs(output, identity);
  notify_of_done_output(output, log);
  return true;
}

VolumeJob::VolumeJob(std::string_view method, Scan scan, Grid grid, const Output& output,
                     std::vector<OptionValue> options)
    : scan_(std::move(scan)),
      grid_(std::move(grid)),
      output_(VolumeTarget(output)),
      record_({.method = method,
               .scan = scan_,
               .grid = grid_,
               .options = std::move(options),
               .output_options = values_of(output_)}) {}

JobOutline VolumeJob::outline_of_files() const {
  check_volume_output(output_);
  // The notices are left to the run, so that the user gets each once.
  check_before_reading(ScanContents::of(scan_), drop_notice);
  JobOutline outline = record_.outline_of(output_);
  outline.read_bytes = stored_bytes(scan_);
  outline.written_bytes = grid_.size().prod() * voxel_bytes(output_.voxels.type);
  return outline;
}

}  // namespace ctrecon
