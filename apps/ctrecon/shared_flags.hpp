#pragma once

// The groups of flags that several commands have. The fields that they set must outlive them.

#include "ctrecon/fdk.hpp"
#include "ctrecon/projector.hpp"
#include "flags.hpp"
#include "jobs/job_outline.hpp"
#include "scan_arguments.hpp"

namespace ctrecon::cli {

/// Returns the options of a scan for a command that does not take --center-column auto.
OptionList options_without_calibration(ScanOptions& options);
/// Returns the flags that place a scan's views, say where its files are, and select its frames.
std::vector<FlagGroup> placement_flags(const OptionList& scan_options);
/// Returns those flags, and the flags for normalization and corrections.
std::vector<FlagGroup> scan_flags(const OptionList& scan_options);
Flag scan_argument(std::filesystem::path& path);

/// `value` and `help` describe the output's name.
FlagGroup output_flags(const std::string& value, const std::string& help, Output& output);
/// `units` begins the help of the output's name, as in "In 1/mm". With --preview, the name may be left out.
FlagGroup volume_output_flags(const std::string& units, Output& output);

/// Returns the part of a command's options that holds its devices and its host memory.
template <class Options>
const auto& device_options(const Options& options) {
  if constexpr (requires { options.projector; }) {
    return options.projector;
  } else {
    return options;
  }
}

/// The arguments of every command that makes a volume from a scan.
struct ScanAndGrid {
  /// With --size auto, this reads a sample of the frames.
  Grid grid_for(const Scan& opened, const NoticeCallback& on_notice = {},
                const ProgressCallback& on_progress = {}) const;
  Grid grid_for(const Scan& opened, Progress& progress) const {
    return grid_for(opened, progress.on_notice(), progress.on_progress());
  }
  /// Returns the grid for a job's outline. The field of view stands in for the box around the object, unless the
  /// scan has been measured so that the job can be compared with earlier work.
  Grid grid_to_outline(const Scan& opened) const;
  /// Opens the scan for `command`. See JobRequest::scan_unless_done().
  template <class Options>
  std::optional<Scan> open_unless_done(const char* command, const Output& output, const Options& options,
                                       Progress& progress) const {
    return request(command, scan.reporting_to(progress), output, options)
        .scan_unless_done(device_options(options).devices);
  }
  /// `CommandJob` is the class of src/jobs for `command`, such as FdkJob.
  template <class CommandJob, class Options>
  JobOutline outline(const char* command, const Output& output, const Options& options) const {
    return request(command, scan.options, output, options).outline([&](const Scan& opened) {
      return CommandJob(opened, grid_to_outline(opened), output, options).outline();
    });
  }
  template <class Options>
  JobRequest request(const char* command, ScanOptions scan_options, const Output& output,
                     const Options& options) const {
    scan_options.host_memory = device_options(options).host_memory;
    return {command,      scan.path,
            scan_options, {values_of(volume), values_of(options), values_of(output)},
            output,       /*is_linear_map=*/std::is_same_v<Options, BackprojectOptions>};
  }

  ScanArguments scan;
  VolumeOptions volume;
};

/// Returns all flags of such a command: its own `first`, then those of its method under the heading `method_title`,
/// and then those of the scan, the volume and the devices.
std::vector<FlagGroup> job_flags(ScanAndGrid& job, FlagGroup first, std::string method_title,
                                 const OptionList& method_options);

/// The job that `fdk` runs and `plan` explains.
struct FdkJobArguments : ScanAndGrid {
  FdkOptions options;
};

inline std::vector<FlagGroup> job_flags(FdkJobArguments& job, FlagGroup first) {
  return job_flags(job, std::move(first), "Reconstruction", options_of(job.options));
}

}  // namespace ctrecon::cli
