#pragma once

#include "ctrecon/scan.hpp"
#include "progress.hpp"

namespace ctrecon::cli {

/// The path and the options with which a command opens a scan.
struct ScanArguments {
  /// `host_memory` is the job's cap, which also holds for the passes that sample the scan.
  Scan open(Progress& progress, Index host_memory = 0) const {
    ScanOptions reporting = options;
    reporting.host_memory = host_memory;
    if (!reporting.on_notice) reporting.on_notice = progress.on_notice();
    reporting.on_progress = progress.on_progress();
    return open_scan(path, reporting);
  }

  /// Opens the scan for a job's outline. It calibrates the axis only if the output exists, because only then is the
  /// job's identity needed.
  Scan open_to_outline(const Output& output) const {
    ScanOptions quick = options;
    if (std::error_code ignored; !std::filesystem::exists(output.path, ignored)) quick.find_axis = false;
    return open_scan(path, quick);
  }

  std::filesystem::path path;
  ScanOptions options;
};

}  // namespace ctrecon::cli
