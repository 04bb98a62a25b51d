#pragma once

#include "ctrecon/scan.hpp"
#include "progress.hpp"

namespace ctrecon::cli {

/// What a command reads a scan with.
struct ScanArguments {
  Scan open(Progress& progress) const {
    ScanOptions reporting = options;
    if (!reporting.on_notice) reporting.on_notice = progress.on_notice();
    reporting.on_progress = progress.on_progress();
    return open_scan(path, reporting);
  }

  /// For an outline. It calibrates only if an output must be compared with the job.
  Scan open_to_outline(const Output& output) const {
    ScanOptions quick = options;
    if (std::error_code ignored; !std::filesystem::exists(output.path, ignored)) quick.find_axis = false;
    return open_scan(path, quick);
  }

  std::filesystem::path path;
  ScanOptions options;
};

}  // namespace ctrecon::cli
