#pragma once

#include <optional>
#include <span>

#include "ctrecon/projector.hpp"
#include "devices/runner.hpp"
#include "fdk/tables.hpp"

namespace ctrecon {

/// A projection or a backprojection from any source of float32 to any sink. Every public form is a client of this.
class Operator {
 public:
  /// Checks the job and opens the devices. `sharers` is Job::sharers.
  Operator(Operation operation, const Grid& grid, const Geometry& geometry, const ProjectorOptions& options,
           Index sharers = 1, FaultHook fault_hook = {});

  const Job& job() const { return job_; }
  Runner& runner() { return *runner_; }
  /// From now on it uses these views, or all if there are none. Throws InputError for one that the scan lacks.
  void select(std::span<const Index> views);

 private:
  /// Of all but its job, only the unmatched backprojection makes use.
  FdkTables tables_;
  Job& job_ = tables_.job;
  const FdkTables of_all_views_;
  std::vector<Index> selected_;
  std::optional<Runner> runner_;
};

}  // namespace ctrecon
