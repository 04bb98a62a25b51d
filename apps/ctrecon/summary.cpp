#include "summary.hpp"

#include <fmt/core.h>

#include "progress.hpp"

namespace ctrecon::cli {

std::string wrote_volume(const Output& output, const Grid& grid, const Geometry& geometry) {
  const GridSize& size = grid.size();
  const bool has_volume = !output.path.empty();
  return fmt::format("wrote {}: {}{} x {} x {} voxels from {} views",
                     (has_volume ? output.path : output.preview).string(),
                     has_volume ? "" : "the middle planes of ", size.x(), size.y(), size.z(), geometry.shape()[0]);
}

std::string wrote_scan(const Output& output, const Geometry& geometry, const char* values,
                       std::string_view format) {
  return fmt::format("wrote {}: {} views x {} rows x {} columns of {}, as {}", output.path.string(),
                     geometry.shape()[0], geometry.rows(), geometry.columns(), values, format);
}

std::string where_the_time_went(const RunReport& report, Index views) {
  std::string devices;
  for (const DeviceReport& device : report.devices) {
    devices += (devices.empty() ? "" : ", ") + device.name;
    if (!device.kernel.empty()) devices += fmt::format(" with the {} kernel", device.kernel);
    if (report.devices.size() > 1) devices += fmt::format(" ({:.0f}%)", 100 * device.share);
  }
  const double gups = static_cast<double>(report.values) * static_cast<double>(views) / report.seconds / 1e9;
  if (views > 0) devices += fmt::format(", {:.{}f} GUPS", gups, gups < 10 ? 2 : 0);
  return fmt::format("{} on {}: setup {}; overlapped read {}, compute {}, write {}; sync {}",
                     format_duration(report.seconds), devices, format_duration(report.setup_seconds),
                     format_duration(report.read_seconds), format_duration(report.compute_seconds),
                     format_duration(report.write_seconds), format_duration(report.sync_seconds));
}

}  // namespace ctrecon::cli
