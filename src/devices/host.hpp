#pragma once

#include "base/host_limits.hpp"
#include "plan/device.hpp"

namespace ctrecon {

/// The CPU, with the memory and the cores that the machine, the cgroup, the affinity and OMP_NUM_THREADS allow.
Device host_device();

/// Throws InputError, naming `what`, if so many floats exceed the memory that the host allows.
void check_host_holds(Index floats, const char* what);

/// `asked` bytes, or if that is 0, half of the memory that the host allows. Throws InputError if it is negative.
Index host_budget(Index asked, const Device& host);

}  // namespace ctrecon
