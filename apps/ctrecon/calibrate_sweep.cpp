#include "calibrate_sweep.hpp"

#include <fmt/core.h>

#include <cmath>

#include "ctrecon/calibration.hpp"
#include "jobs/sweep_job.hpp"

namespace ctrecon::cli {
namespace {

/// Sweeps the center column. The default grid has at most 512 voxels a side, and the default centers are one voxel
/// apart.
void run_center_sweep(FdkJobArguments job, std::vector<double> centers, const Output& sheet, Progress& progress) {
  ScanOptions& options = job.scan.options;
  options.find_axis = false;
  if (!centers.empty() && !options.center_column) options.center_column = centers[centers.size() / 2];
  const Scan scan = job.scan.open(progress, job.options.host_memory);
  const Grid native = field_of_view(scan.geometry());
  if (!job.volume.grid.voxel_size && !job.volume.grid.size)
    job.volume.grid.voxel_size = native.voxel_size() * std::ceil(static_cast<double>(native.size().x()) / 512);
  const Grid grid = job.grid_for(scan, progress);

  if (centers.empty()) {
    const double step = std::max(std::round(grid.voxel_size().x() / native.voxel_size().x()), 1.0) *
                        static_cast<double>(options.framing.bin_columns);
    for (int i = -4; i <= 4; ++i) centers.push_back(std::round(100 * *options.center_column) / 100 + i * step);
  }
  progress.check_strict(sheet.strict);
  sweep_centers(scan, grid, centers, sheet, job.options);
  progress.print(fmt::format("wrote {}: one slice for each of {} centers", sheet.path.string(), centers.size()));
}

void run_flag_sweep(const FdkJobArguments& job, const SweptFlag& flag, const Output& sheet, Progress& progress) {
  const auto grid_for = [&](const Scan& scan) {
    Grid grid = job.grid_for(scan, progress);
    progress.check_strict(sheet.strict);
    return grid;
  };
  sweep_flag(job.scan.path, job.scan.reporting_to(progress, job.options.host_memory), job.options, flag, grid_for,
             sheet);
  progress.print(fmt::format("wrote {}: one slice for each of {} values of {}", sheet.path.string(),
                             flag.values.size(), flag.name));
}

}  // namespace

void run_sweep(const FdkJobArguments& job, const SweepOptions& sweep, const Output& sheet, Progress& progress) {
  FdkJobArguments reporting = job;
  reporting.options.on_progress = progress.on_progress();
  reporting.options.on_notice = progress.on_notice();
  if (sweep.flag) {
    run_flag_sweep(reporting, *sweep.flag, sheet, progress);
  } else {
    run_center_sweep(std::move(reporting), sweep.center_columns, sheet, progress);
  }
}

}  // namespace ctrecon::cli
