#pragma once

#include "command.hpp"
#include "ctrecon/fdk.hpp"

namespace ctrecon::cli {

// Flags refer to the options that they set, which must outlive them.

FlagGroup geometry_flags(std::string title, ScanOptions& options);
/// The geometry and the normalization.
std::vector<FlagGroup> scan_flags(ScanOptions& options);
FlagGroup output_flags(const std::string& value, const std::string& help, Output& output);

/// What `fdk` does and `plan` explains.
struct FdkJob {
  std::filesystem::path input;
  ScanOptions scan;
  GridOptions grid;
  FdkOptions options;
};

/// The job's flags, with the command's own `first` at the top.
std::vector<FlagGroup> job_flags(FdkJob& job, FlagGroup first);

}  // namespace ctrecon::cli
