#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "devices/device_list.hpp"

// All that the rest of the library asks of CUDA. cuda/ implements it, also in a build without CUDA.
// Nothing here changes the calling thread's current device.

namespace ctrecon::cuda {

/// The visible GPUs, without their free memory or speed. It starts no context.
Machine list_gpus();

/// Throws DevicesBusy if the card is full or taken, InputError if it cannot be shared as asked, and DeviceError if
/// it cannot run this build.
std::unique_ptr<Backend> open(const Choice& choice);

/// A caller's array in GPU memory. Throws InputError if it is not there, or is shorter than its shape.
std::unique_ptr<Source> array_source(ConstArrayView array);
std::unique_ptr<Sink> array_sink(ArrayView array, bool adds);
/// The same checks, for a caller that wants only the index of the GPU.
int gpu_holding(ConstArrayView array);

/// Waits for the work that a caller has put on a stream of that GPU.
void wait_for_stream(int gpu, GpuStream stream);

}  // namespace ctrecon::cuda
