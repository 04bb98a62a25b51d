#include "devices/host.hpp"

#include <fmt/core.h>
#include <omp.h>
#include <unistd.h>

#include <fstream>

#include "base/box.hpp"
#include "base/sample_type.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

/// The file's word at `position` as a positive number. "max", -1 and a missing file all mean no limit.
std::optional<Index> limit_in(const fs::path& file, int position = 0) {
  std::ifstream words(file);
  Index value = 0;
  for (int i = 0; i <= position; ++i) words >> value;
  return words && value > 0 ? std::optional(value) : std::nullopt;
}

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

}  // namespace

CgroupLimits::CgroupLimits(const fs::path& membership, const fs::path& mounts) {
  const auto limit_cores = [this](std::optional<Index> quota, std::optional<Index> period) {
    if (quota && period) cores = std::min(cores, ceil_div(*quota, *period));
  };
  std::ifstream lines(membership);
  // Each line is id:controllers:path, with no controllers in v2.
  for (std::string id, controllers, path;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path);) {
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      const fs::path folder = mounts / controllers / group;
      for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
        memory_bytes = std::min(memory_bytes, limit_in(folder / name).value_or(kUnlimited));
      }
      limit_cores(limit_in(folder / "cpu.max"), limit_in(folder / "cpu.max", 1));
      limit_cores(limit_in(folder / "cpu.cfs_quota_us"), limit_in(folder / "cpu.cfs_period_us"));
      if (group.empty()) break;
    }
  }
}

Index host_threads() { return std::min<Index>(omp_get_max_threads(), CgroupLimits().cores); }

Device host_device() {
  const Index bytes = std::min(Index{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE), CgroupLimits().memory_bytes);
  return {.name = processor_name(),
          .free_bytes = bytes,
          .total_bytes = bytes,
          .processors = host_threads(),
          .entry = "cpu"};
}

void check_host_holds(Index floats, const char* what) {
  const Index bytes = host_device().total_bytes;
  if (floats > bytes / kFloatBytes) {
    throw InputError(
        fmt::format("{} would take {} of host memory, but this process may have {}; use a coarser grid with "
                    "--voxel-size, or a machine with more memory",
                    what, format_bytes(floats * kFloatBytes), format_bytes(bytes)));
  }
}

Index host_budget(Index asked, const Device& host) {
  if (asked < 0) throw InputError("the host memory limit is negative; give a size, or 0 for the default");
  return asked > 0 ? asked : host.total_bytes / 2;
}

}  // namespace ctrecon
