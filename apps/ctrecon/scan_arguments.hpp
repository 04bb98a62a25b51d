#pragma once

#include "command.hpp"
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

  /// Opens one scan, and refuses a stack.
  Scan open(Progress& progress, Index host_memory = 0) const {
    return ScanOpening(path, reporting_to(progress, host_memory)).measured();
  }

  /// Returns a command's flags, with an argument after its SCAN that takes the further scans of a stack.
  std::vector<FlagGroup> taking_a_stack(std::vector<FlagGroup> groups) {
    groups.front().flags.push_back(
        {.names = "MORE",
         .value = "FILE...",
         .help = "Further circular scans of the object, to join by --stack-step",
         .set = [this](const std::string& text) { options.stacked_scans.emplace_back(text); },
         .is_path = true});
    return groups;
  }

  std::filesystem::path path;
  ScanOptions options;
};

}  // namespace ctrecon::cli
