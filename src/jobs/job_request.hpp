#pragma once

// A command that runs again should find its job done at once. The job's identity cannot tell that quickly, because
// it holds what was measured in the frames, such as the axis. An output therefore also stores a `request_id`, which
// follows from the options as they were given and from the state of the input files.

#include <optional>

#include "jobs/job_outline.hpp"
#include "jobs/stack_opening.hpp"
#include "options/option_values.hpp"
#include "output/stored_work.hpp"

namespace ctrecon {

/// A command that makes an output from a scan, before any pixel is read.
class JobRequest {
 public:
  /// `options` are all those of the command, other than the scan's own, on which the result may depend. Throws
  /// InputError if the scan cannot be opened. See Purpose for `is_linear_map`.
  JobRequest(std::string_view command, const std::filesystem::path& scan, const ScanOptions& scan_options,
             const std::vector<std::vector<OptionValue>>& options, VolumeTarget output, bool is_linear_map = false);

  /// Opens the scan for the job. Returns nothing, and tells the user so, if a resumed run or a shard has nothing
  /// left to do. The listed devices start during any estimates. Throws InputError if the job is strict and has a
  /// warning.
  std::optional<Scan> scan_unless_done(const std::string& devices) const;

  /// Returns the outline of the job. `outline_of` makes that from the scan, and is called unless the job is plainly
  /// done. The frames are measured only if an output or unfinished work has to be compared with the job.
  JobOutline outline(const std::function<JobOutline(const Scan&)>& outline_of) const;

 private:
  Scan measured() const;

  const StackOpening opening_;
  const VolumeTarget output_;
  const WarningLog warnings_;
  const std::string id_;
  const bool is_linear_map_;
};

}  // namespace ctrecon
