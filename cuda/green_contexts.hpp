#pragma once

#include <cuda.h>

#include "base/box.hpp"

namespace ctrecon::cuda {

/// A context on some multiprocessors of the card whose primary context is given. They are in whole groups, and wrap
/// around if they pass the card's last one. Throws InputError if the build or the driver has no green contexts.
///
/// Like the primary context, it stays for the life of the process and serves all who ask for it: the driver (580)
/// keeps 4 to 12 MiB of GPU memory from every green context that is destroyed.
CUcontext green_context(CUdevice device, CUcontext primary, Range multiprocessors);

}  // namespace ctrecon::cuda
