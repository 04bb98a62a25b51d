#pragma once

#include "jobs/job_outline.hpp"
#include "jobs/job_record.hpp"

namespace ctrecon {

/// What the commands that reconstruct a scan into a volume file have in common.
class VolumeJob {
 public:
  const JobRecord& record() const { return record_; }

 protected:
  VolumeJob(std::string_view method, Scan scan, Grid grid, Output output, std::vector<OptionValue> options);

  /// Checks the output and the scan's images, and returns the outline without the cost of the method.
  JobOutline outline_of_files() const;
  /// Returns whether a resumed run or a shard finds the output complete, and tells the user if it does. Throws
  /// InputError if the output is that of another job.
  bool is_done(const NoticeCallback& on_notice) const;

  const Scan scan_;
  const Grid grid_;
  const Output output_;
  const JobRecord record_;
};

}  // namespace ctrecon
