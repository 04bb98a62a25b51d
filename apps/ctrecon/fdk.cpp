#include <fmt/core.h>

#include <memory>

#include "flag_values.hpp"
#include "progress.hpp"
#include "shared_flags.hpp"

namespace ctrecon::cli {
namespace {

struct Arguments {
  FdkJob job;
  Output output;
  std::filesystem::path preview;
};

std::string where_the_time_went(const RunReport& report, double voxel_updates) {
  std::string devices;
  for (const DeviceReport& device : report.devices) {
    devices += (devices.empty() ? "" : ", ") + device.name;
    if (report.devices.size() > 1) devices += fmt::format(" ({:.0f}%)", 100 * device.share);
  }
  const double gups = voxel_updates / report.seconds / 1e9;
  return fmt::format("{} on {}, {:.{}f} GUPS: setup {}; overlapped read {}, compute {}, write {}; sync {}",
                     format_duration(report.seconds), devices, gups, gups < 10 ? 2 : 0,
                     format_duration(report.setup_seconds), format_duration(report.read_seconds),
                     format_duration(report.compute_seconds), format_duration(report.write_seconds),
                     format_duration(report.sync_seconds));
}

std::string run(const Arguments& arguments) {
  const Scan scan = open_scan(arguments.job.input, arguments.job.scan);
  const Grid grid = field_of_view(scan.geometry(), arguments.job.grid);
  Progress progress;
  FdkOptions options = arguments.job.options;
  options.on_progress = progress.on_progress();
  options.on_notice = progress.on_notice();
  const RunReport report = fdk_to_file(scan, grid, arguments.output, options, arguments.preview);

  const GridSize& size = grid.size();
  const Index views = scan.geometry().shape()[0];
  progress.print(fmt::format("wrote {}: {} x {} x {} voxels from {} views", arguments.output.path.string(),
                             size.x(), size.y(), size.z(), views));
  progress.print(where_the_time_went(report, static_cast<double>(size.prod()) * static_cast<double>(views)));
  return {};
}

}  // namespace

Command fdk_command() {
  const auto arguments = std::make_shared<Arguments>();
  FlagGroup output = output_flags("VOLUME", "The HDF5 volume file to write, in 1/mm", arguments->output);
  output.flags.push_back(
      text_flag("--preview", "FILE.png", "Also draw the three slices through the middle", arguments->preview));
  return {"fdk",
          "Reconstruct a full circle by filtered backprojection",
          {"scan.h5 -o volume.h5 --preview volume.png",
           "scan.h5 -o volume.h5 --sod 300 --sdd 450 --pixel-size 0.2 --arc -360 --open-beam 50000",
           "scan.h5 -o detail.h5 --size 400,400,100 --voxel-size 0.05 --volume-center=-3,5.5,4 --filter hann"},
          job_flags(arguments->job, std::move(output)),
          [arguments] { return run(*arguments); }};
}

}  // namespace ctrecon::cli
