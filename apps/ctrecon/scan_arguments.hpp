#pragma once

#include "jobs/job_request.hpp"
#include "progress.hpp"

namespace ctrecon::cli {

/// The path and the options with which a command opens a scan.
struct ScanArguments {
  /// Returns the options with the callbacks of `progress`. `host_memory` is the job's cap, which also holds for the
  /// passes that sample the scan.
  ScanOptions reporting_to(Progress& progress, Index host_memory = 0) const {
    ScanOptions reporting = options;
    reporting.host_memory = host_memory;
    if (!reporting.on_notice) reporting.on_notice = progress.on_notice();
    reporting.on_progress = progress.on_progress();
    return reporting;
  }

  Scan open(Progress& progress, Index host_memory = 0) const {
    return open_scan(path, reporting_to(progress, host_memory));
  }

  std::filesystem::path path;
  ScanOptions options;
};

}  // namespace ctrecon::cli
