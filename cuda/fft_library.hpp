#pragma once

#include <cufft.h>

namespace ctrecon::cuda {

/// The functions of cuFFT. The library is loaded at its first use and not linked, so that the program starts on a
/// machine without it.
struct FftLibrary {
  decltype(&cufftCreate) create;
  decltype(&cufftDestroy) destroy;
  decltype(&cufftSetAutoAllocation) set_auto_allocation;
  decltype(&cufftMakePlan1d) make_plan_1d;
  decltype(&cufftSetWorkArea) set_work_area;
  decltype(&cufftSetStream) set_stream;
  decltype(&cufftExecC2C) transform;
};

/// Throws DeviceError, with the remedy, if cuFFT cannot be loaded. A later call tries again.
const FftLibrary& fft_library();

}  // namespace ctrecon::cuda
