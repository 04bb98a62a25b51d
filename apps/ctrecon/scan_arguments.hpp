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

  std::filesystem::path path;
  ScanOptions options;
};

}  // namespace ctrecon::cli
