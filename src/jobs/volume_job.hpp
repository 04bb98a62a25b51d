#pragma once

#include "jobs/job_outline.hpp"
#include "jobs/job_record.hpp"

namespace ctrecon {

/// Tells the user that a resumed run or a shard has found its output complete.
void notify_of_done_output(const Output& output, const NoticeCallback& on_notice);

/// Gives the warnings that are stored in an input volume. Each starts with the volume's name.
void warn_as_made(const std::filesystem::path& volume, const Warnings& stored, const NoticeCallback& on_notice);

/// Returns whether a resumed run or a shard finds the output complete, and then tells the user and repeats the
/// output's warnings. Throws InputError if the output is that of another job, or if the job is strict and has a
/// warning.
bool is_done_already(const Output& output, const JobIdentity& identity, const WarningLog& log);

/// The base of the commands that reconstruct a scan into a volume file.
class VolumeJob {
 public:
  const JobRecord& record() const { return record_; }

 protected:
  VolumeJob(std::string_view method, Scan scan, Grid grid, const Output& output, std::vector<OptionValue> options);

  /// Checks the output and the scan's images, and returns the outline without the cost of the method.
  JobOutline outline_of_files() const;
  bool is_done(const WarningLog& log) const { return is_done_already(output_, record_.identity(), log); }

  const Scan scan_;
  const Grid grid_;
  const Output output_;
  const JobRecord record_;
};

}  // namespace ctrecon
