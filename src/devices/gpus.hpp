#pragma once

#include <memory>

#include "backend/backend.hpp"
#include "devices/device_list.hpp"

// The functions through which the library reaches GPUs. The folder cuda/ implements them, also in a build without
// CUDA. None of them changes the calling thread's current device.

namespace ctrecon::cuda {

/// Lists the visible GPUs, without their free memory. Their speeds and the rates of their links are estimates from
/// their specifications. It starts no CUDA context.
Machine list_gpus();

/// Throws DevicesBusy if the card is full or taken, InputError if it cannot be shared as asked, and DeviceError if
/// it is in prohibited mode or cannot run this build.
std::unique_ptr<Backend> open(const Choice& choice);

/// array_source() and array_sink() wrap a caller's array in GPU memory. They throw InputError if the array is not
/// in GPU memory, or if its allocation is too short for its shape.
std::unique_ptr<Source> array_source(ConstArrayView array);
std::unique_ptr<Sink> array_sink(ArrayView array, bool adds);
/// Checks an array as array_source() does, and returns the index of its GPU.
int gpu_holding(ConstArrayView array);

/// Waits for the work that a caller has put on a stream of that GPU.
void wait_for_stream(int gpu, GpuStream stream);

}  // namespace ctrecon::cuda
