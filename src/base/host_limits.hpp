#pragma once

#include <filesystem>
#include <limits>

#include "ctrecon/array.hpp"

namespace ctrecon {

inline constexpr Index kUnlimited = std::numeric_limits<Index>::max();

/// The tightest limits that this process's control groups (v1 or v2) and their ancestors set.
struct CgroupLimits {
  explicit CgroupLimits(const std::filesystem::path& membership = "/proc/self/cgroup",
                        const std::filesystem::path& mounts = "/sys/fs/cgroup");

  Index memory_bytes = kUnlimited;
  Index cores = kUnlimited;
  /// The bytes that the groups' processes may still allocate. The file cache does not count as allocated.
  Index unused_bytes = kUnlimited;
};

/// Returns the number of threads that the cgroup, the CPU affinity and OMP_NUM_THREADS allow.
Index host_threads(const CgroupLimits& limits = CgroupLimits());

/// Returns the bytes of host memory that the machine and the cgroup allow.
Index host_memory_bytes(const CgroupLimits& limits = CgroupLimits());

/// Returns the bytes that can be allocated now without swapping, on the machine and within the cgroup.
Index available_memory_bytes(const CgroupLimits& limits = CgroupLimits());

/// Returns true under `ulimit -v` or `ulimit -d`, where an array that only saves time could take the room of one
/// that the job needs.
bool address_space_is_limited();

}  // namespace ctrecon
