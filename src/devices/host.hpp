#pragma once

#include "base/host_limits.hpp"
#include "plan/device.hpp"

namespace ctrecon {

/// Describes the CPU, with the memory and the cores that the machine, the cgroup, the affinity mask and
/// OMP_NUM_THREADS allow.
Device host_device();

/// Throws InputError, naming `what`, if this many floats exceed the memory that the host allows.
void check_host_holds(Index floats, const char* what);

/// Returns `asked` bytes or, if that is 0, half of the memory that the host allows. Throws InputError if `asked` is
/// negative.
Index host_budget(Index asked, const Device& host);

}  // namespace ctrecon
