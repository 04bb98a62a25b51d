#pragma once

#include "vectors/operations.hpp"

// cuda/ implements these, on the default stream of a GPU. None changes the calling thread's current device.

namespace ctrecon::cuda {

/// Not initialized. Throws DevicesBusy if there is no room.
float* allocate_floats(int gpu, Index count);
void free_floats(float* values);

/// Between any two places. `gpu` holds one of them. It waits unless it holds both.
void copy_floats(int gpu, const float* from, float* to, Index count, bool holds_both);
void apply(int gpu, const vectors::Update& update, Index count);
double reduce(int gpu, const vectors::Reduction& reduction, Index count);

}  // namespace ctrecon::cuda
