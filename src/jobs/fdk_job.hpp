#pragma once

#include "base/stopwatch.hpp"
#include "jobs/volume_job.hpp"
#include "options/hounsfield.hpp"

namespace ctrecon {

class VolumeOutput;

/// The command `fdk`, which reconstructs a scan into a volume file and can be resumed or cut into shards.
class FdkJob : public VolumeJob {
 public:
  FdkJob(const Scan& scan, const Grid& grid, const Output& output, const FdkOptions& options)
      : VolumeJob("fdk", scan, grid, output, values_of(options)), options_(options) {
    hounsfield_rescaling(options.hounsfield);  // This refuses a wrong value before the output is touched.
  }

  JobOutline outline() const;
  /// `stopwatch` has run since the job's setup began.
  RunReport run(const Stopwatch& stopwatch) const;

 private:
  /// Reconstructs only the planes of the preview, for an output that names no volume.
  RunReport preview_alone(VolumeOutput& volume, const FdkOptions& options, const Stopwatch& stopwatch) const;

  const FdkOptions options_;
};

}  // namespace ctrecon
