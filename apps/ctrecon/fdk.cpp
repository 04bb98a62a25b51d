#include <fmt/core.h>

#include <memory>

#include "geometry/trajectory.hpp"
#include "jobs/fdk_job.hpp"
#include "preview_flags.hpp"
#include "progress.hpp"
#include "shared_flags.hpp"
#include "summary.hpp"

namespace ctrecon::cli {
namespace {

struct FdkArguments {
  FdkJobArguments job;
  Output output;
  std::vector<std::string> own_flags;
};

std::string run(const FdkArguments& arguments) {
  const Output output = with_preview_flags(arguments.output, arguments.own_flags);
  Progress progress;
  const std::optional<Scan> opened = arguments.job.open_unless_done("fdk", output, arguments.job.options, progress);
  if (!opened) return {};
  const Scan& scan = *opened;
  const Grid grid = arguments.job.grid_for(scan, progress);
  FdkOptions options = arguments.job.options;
  options.on_progress = progress.on_progress();
  options.on_notice = progress.on_notice();
  const RunReport report = fdk_to_file(scan, grid, output, options);

  if (report.outcome == Outcome::already_done) return {};
  if (output.path.empty()) {
    progress.print(
        fmt::format("{} in {}", wrote_volume(output, grid, scan.geometry()), format_duration(progress.seconds())));
    return {};
  }
  const Shard& shard = output.shard;
  const std::string wrote = report.outcome == Outcome::done
                                ? wrote_volume(output, grid, scan.geometry())
                                : fmt::format("shard {}/{} is done", shard.index, shard.count);
  progress.print(report.devices.empty() ? wrote : wrote + "; weights: " + report.weights);
  if (report.devices.empty()) return {};
  // A view of a helix or a stack updates only some of the voxels, so those scans report no GUPS.
  progress.print(
      where_the_time_went(report, Trajectory(scan.geometry()).travels() ? 0 : scan.geometry().shape()[0]));
  return {};
}

}  // namespace

Command fdk_command() {
  const auto arguments = std::make_shared<FdkArguments>();
  FlagGroup output = volume_output_flags("In 1/mm", arguments->output);
  output.add(flags_of(in_group(options_of(arguments->output), OptionGroup::resuming)));
  return {"fdk",
          "Reconstruct a circle, a helix or a stack by filtered backprojection",
          {"scan.h5 -o volume.h5 --preview volume.png", "scan.h5 --preview look.png --window 0,0.04",
           "part.xtekct -o slices/ --type uint16",
           "tiffs/ -o volume.nrrd --sod 300 --sdd 450 --pixel-size 0.2 --angles angles.txt",
           "scan.h5 -o slices.h5 --center-column auto --rings 2 --slices 500:504",
           "scan.h5 -o volume.h5 --sod 300 --sdd 450 --pixel-size 0.2 --arc -360 --open-beam 50000",
           "scan.h5 -o detail.h5 --size 400,400,100 --voxel-size 0.05 --volume-center=-3,5.5,4 --filter hann",
           "helix.h5 -o volume.h5 --feed 8", "low.h5 middle.h5 high.h5 -o volume.h5 --stack-step auto",
           "large.h5 -o volume.h5 --resume", "large.h5 -o volume.h5 --shard 3/8"},
          arguments->job.scan.taking_a_stack(job_flags(arguments->job, std::move(output))),
          [arguments] { return run(*arguments); },
          /*takes_settings=*/true,
          [arguments](JobOutline& outline) {
            outline = arguments->job.outline<FdkJob>("fdk", arguments->output, arguments->job.options);
          },
          [arguments](const std::vector<std::string>& flags) { arguments->own_flags = flags; }};
}

}  // namespace ctrecon::cli
