#pragma once

#include "base/stopwatch.hpp"
#include "jobs/job_outline.hpp"
#include "jobs/job_record.hpp"

namespace ctrecon {

class VolumeReader;

/// The command `project`, which projects a volume file into a scan file with the geometry of another scan.
class ProjectJob {
 public:
  /// Throws InputError if the volume cannot be read.
  ProjectJob(const std::filesystem::path& volume, Scan like, Output output, ProjectOptions options);

  const JobRecord& record() const { return record_; }
  JobOutline outline() const;
  /// `stopwatch` has run since the job's setup began.
  RunReport run(const Stopwatch& stopwatch) const;

 private:
  const std::filesystem::path volume_file_;
  const std::shared_ptr<const VolumeReader> volume_;
  const Scan like_;
  const Output output_;
  const ProjectOptions options_;
  const JobRecord record_;
};

}  // namespace ctrecon
