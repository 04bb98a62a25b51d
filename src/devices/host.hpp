#pragma once

#include <filesystem>

#include "plan/device.hpp"

namespace ctrecon {

/// The tightest limits of this process's control groups, v1 or v2, and of their ancestors.
struct CgroupLimits {
  explicit CgroupLimits(const std::filesystem::path& membership = "/proc/self/cgroup",
                        const std::filesystem::path& mounts = "/sys/fs/cgroup");

  Index memory_bytes = kUnlimited;
  Index cores = kUnlimited;
};

/// As many as the cgroup, the affinity and OMP_NUM_THREADS allow.
Index host_threads();

/// The CPU, with the memory and the cores that the machine, the cgroup, the affinity and OMP_NUM_THREADS allow.
Device host_device();

/// Throws InputError, naming `what`, if so many floats exceed the memory that the host allows.
void check_host_holds(Index floats, const char* what);

/// `asked` bytes, or if that is 0, half of the memory that the host allows. Throws InputError if it is negative.
Index host_budget(Index asked, const Device& host);

}  // namespace ctrecon
