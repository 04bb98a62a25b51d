#include "caller_memory.hpp"

#include "base/sample_type.hpp"
#include "check.hpp"
#include "driver.hpp"

namespace ctrecon::cuda {

std::shared_ptr<float> allocate_like_a_caller(int gpu, Index count) {
  void* memory = nullptr;
  check(cudaSetDevice(gpu), "selecting the GPU");
  check(cudaMalloc(&memory, count * kFloatBytes), "allocating an array");
  return {static_cast<float*>(memory), cudaFree};
}

void copy_like_a_caller(const float* from, float* to, Index count) {
  check(cudaMemcpy(to, from, count * kFloatBytes, cudaMemcpyDefault), "copying an array");
  check(cudaDeviceSynchronize(), "copying an array");
}

const void* current_context() {
  CUcontext context = nullptr;
  check(driver().current(&context), "asking for the current context");
  return context;
}

}  // namespace ctrecon::cuda
