#pragma once

#include "base/rescaling.hpp"
#include "jobs/volume_job.hpp"

namespace ctrecon {

/// The command `iterate`, which runs a solver on a scan, keeps checkpoints, and writes a volume file.
class IterateJob : public VolumeJob {
 public:
  /// Throws InputError for options that the solver cannot honor.
  IterateJob(const Scan& scan, const Grid& grid, const Output& output, const IterateOptions& options);

  JobOutline outline() const;
  /// Returns the residual after each iteration, or none if the output was complete already.
  std::vector<double> run() const;

 private:
  /// The solver's defaults are filled in.
  const IterateOptions options_;
  const std::optional<Rescaling> rescaling_;
};

}  // namespace ctrecon
