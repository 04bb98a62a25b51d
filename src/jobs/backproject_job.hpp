#pragma once

#include "base/stopwatch.hpp"
#include "jobs/volume_job.hpp"

namespace ctrecon {

/// The command `backproject`, which applies a projector's adjoint to a scan and writes a volume file.
class BackprojectJob : public VolumeJob {
 public:
  BackprojectJob(const Scan& scan, const Grid& grid, const Output& output, const BackprojectOptions& options)
      : VolumeJob("backproject", scan, grid, output, values_of(options)), options_(options) {}

  JobOutline outline() const;
  /// `stopwatch` has run since the job's setup began.
  RunReport run(const Stopwatch& stopwatch) const;

 private:
  const BackprojectOptions options_;
};

}  // namespace ctrecon
