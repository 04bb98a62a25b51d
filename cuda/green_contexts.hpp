#pragma once

#include <cuda.h>

#include "base/box.hpp"

namespace ctrecon::cuda {

/// Returns a context on some multiprocessors of the card whose primary context is given. They are taken in whole
/// groups, and wrap around past the card's last group. Throws InputError if the build or the driver has no green
/// contexts.
///
/// Like the primary context, the result lasts until the process ends, and is shared by all callers that ask for it.
/// It is never destroyed, because driver 580 keeps 4 to 12 MiB of GPU memory from every destroyed green context.
CUcontext green_context(CUdevice device, CUcontext primary, Range multiprocessors);

}  // namespace ctrecon::cuda
