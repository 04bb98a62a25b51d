#include "base/host_limits.hpp"

#include <omp.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <optional>

#include "base/box.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

/// Returns the positive number that is word `position` of a cgroup file. Returns nothing for "max", -1 or a missing
/// file, which all mean that there is no limit.
std::optional<Index> limit_in(const fs::path& file, int position = 0) {
  std::ifstream words(file);
  Index value = 0;
  for (int i = 0; i <= position; ++i) words >> value;
  return words && value > 0 ? std::optional(value) : std::nullopt;
}

/// Returns the number that follows `key` in a file of keys and numbers, if there is one.
std::optional<Index> number_after(const fs::path& file, std::string_view key) {
  std::ifstream words(file);
  for (std::string word; words >> word;) {
    if (Index value = 0; word == key && words >> value) return value;
  }
  return std::nullopt;
}

}  // namespace

CgroupLimits::CgroupLimits(const fs::path& membership, const fs::path& mounts) {
  const auto limit_cores = [this](std::optional<Index> quota, std::optional<Index> period) {
    if (quota && period) cores = std::min(cores, ceil_div(*quota, *period));
  };
  std::ifstream lines(membership);
  // Each line has the form id:controllers:path. In cgroup v2 the list of controllers is empty.
  for (std::string id, controllers, path;
       std::getline(lines, id, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path);) {
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      const fs::path folder = mounts / controllers / group;
      for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
        const std::optional<Index> limit = limit_in(folder / name);
        if (!limit) continue;
        const Index allocated =
            number_after(folder / "memory.stat", controllers.empty() ? "anon" : "total_rss").value_or(0);
        memory_bytes = std::min(memory_bytes, *limit);
        unused_bytes = std::min(unused_bytes, std::max<Index>(*limit - allocated, 0));
      }
      limit_cores(limit_in(folder / "cpu.max"), limit_in(folder / "cpu.max", 1));
      limit_cores(limit_in(folder / "cpu.cfs_quota_us"), limit_in(folder / "cpu.cfs_period_us"));
      if (group.empty()) break;
    }
  }
}

Index host_threads(const CgroupLimits& limits) { return std::min<Index>(omp_get_max_threads(), limits.cores); }

Index host_memory_bytes(const CgroupLimits& limits) {
  return std::min(Index{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE), limits.memory_bytes);
}

Index available_memory_bytes(const CgroupLimits& limits) {
  const std::optional<Index> kib = number_after("/proc/meminfo", "MemAvailable:");
  return std::min(kib ? *kib << 10 : host_memory_bytes(limits), limits.unused_bytes);
}

bool address_space_is_limited() {
  return std::ranges::any_of(std::array{RLIMIT_AS, RLIMIT_DATA}, [](auto resource) {
    rlimit limit{};
    return ::getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
  });
}

}  // namespace ctrecon
