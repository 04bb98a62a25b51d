#pragma once

#include "command.hpp"
#include "ctrecon/fdk.hpp"
#include "ctrecon/model.hpp"
#include "jobs/job_outlines.hpp"
#include "scan_arguments.hpp"
#include "scan_flags.hpp"

namespace ctrecon::cli {

// Flags refer to the options that they set, which must outlive them.

FlagGroup output_flags(const std::string& value, const std::string& help, Output& output);
FlagGroup volume_output_flags(const std::string& help, Output& output);
Flag no_sync_flag(bool& sync);
Flag resume_flag(Output& output);
Flag projector_flag(Model& model);
Flag devices_flag(std::string& devices);
Flag host_memory_flag(Index& host_memory);
FlagGroup device_flags(Precision& precision, std::string& devices, Index& host_memory);

/// Of FdkOptions or ProjectorOptions.
template <class Options>
FlagGroup device_flags(Options& options) {
  return device_flags(options.precision, options.devices, options.host_memory);
}

/// What every command that makes a volume from a scan needs.
struct ScanAndGrid {
  Grid grid_for(const Scan& opened) const { return field_of_view(opened.geometry(), grid).slices(slices); }
  template <class Options>
  JobOutline outline(const Output& output, const Options& options) const {
    const Scan opened = scan.open_to_outline(output);
    return outline_of(opened, grid_for(opened), output, options);
  }

  ScanArguments scan;
  GridOptions grid;
  IndexRange slices;
};

/// Their flags, among the command's own.
std::vector<FlagGroup> job_flags(ScanAndGrid& job, FlagGroup first, FlagGroup method, FlagGroup devices);

/// What `fdk` does and `plan` explains.
struct FdkJob : ScanAndGrid {
  FdkOptions options;
};

/// The job's flags, with the command's own `first` at the top.
std::vector<FlagGroup> job_flags(FdkJob& job, FlagGroup first);

}  // namespace ctrecon::cli
