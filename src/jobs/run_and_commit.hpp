#pragma once

#include "base/stopwatch.hpp"
#include "ctrecon/run.hpp"

namespace ctrecon {

/// Runs a job, commits its output, and completes the times in the report. `commit` returns the seconds that it
/// waited for the disk, and `stopwatch` must have run since the job's setup began.
template <class Run, class Commit>
RunReport run_and_commit(const Stopwatch& stopwatch, Run run, Commit commit) {
  const double setup_seconds = stopwatch.seconds();
  RunReport report = run();
  report.setup_seconds += setup_seconds;
  report.sync_seconds = commit();
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace ctrecon
