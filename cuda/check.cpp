#include "check.hpp"

#include <fmt/core.h>

#include "driver.hpp"
#include "engine/faults.hpp"

namespace ctrecon::cuda {
namespace {

[[noreturn]] void fail(bool out_of_memory, const std::string& cause, const char* doing) {
  // This clears the error. Otherwise the thread's next launch would report the error as its own.
  cudaGetLastError();
  const std::string message = fmt::format("{} while {}", cause, doing);
  if (out_of_memory) throw OutOfMemory(message);
  throw DeviceError(message);
}

}  // namespace

void check(cudaError_t status, const char* doing) {
  if (status != cudaSuccess) fail(status == cudaErrorMemoryAllocation, cudaGetErrorString(status), doing);
}

void check(CUresult status, const char* doing) {
  if (status == CUDA_SUCCESS) return;
  const char* cause = nullptr;
  driver().error_string(status, &cause);
  fail(status == CUDA_ERROR_OUT_OF_MEMORY, cause != nullptr ? cause : "an unknown driver error", doing);
}

void check(cufftResult status, const char* doing) {
  if (status == CUFFT_SUCCESS) return;
  // If cuFFT has no room to load a kernel, it reports an internal error. A nearly full card is taken as the cause.
  constexpr std::size_t kNearlyFull = std::size_t{64} << 20;
  std::size_t free = 0;
  std::size_t total = 0;
  const bool full = cudaMemGetInfo(&free, &total) == cudaSuccess && free < kNearlyFull;
  fail(status == CUFFT_ALLOC_FAILED || full, fmt::format("cuFFT error {}", static_cast<int>(status)), doing);
}

}  // namespace ctrecon::cuda
