#include <fmt/core.h>

#include "devices/gpu_memory.hpp"
#include "devices/gpus.hpp"
#include "driver.hpp"
#include "resources.hpp"

namespace ctrecon::cuda {

/// This asks the driver, because the runtime would start a context on the calling thread's device to answer.
int gpu_holding(ConstArrayView array) {
  int gpus = 0;
  if (cudaGetDeviceCount(&gpus) != cudaSuccess) {
    throw InputError(
        fmt::format("an array is marked Memory::gpu, but CUDA says: {}", cudaGetErrorString(cudaGetLastError())));
  }
  unsigned memory_type = 0;
  int gpu = -1;
  CUdeviceptr start = 0;
  std::size_t size = 0;
  std::array keys{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                  CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  std::array<void*, keys.size()> answers{&memory_type, &gpu, &start, &size};
  const auto address = reinterpret_cast<CUdeviceptr>(array.data);
  check(driver().pointer_attributes(keys.size(), keys.data(), answers.data(), address), "finding an array's GPU");
  if (memory_type != CU_MEMORYTYPE_DEVICE) {
    throw InputError("an array is marked Memory::gpu, but is not in GPU memory; mark it Memory::host");
  }
  const Index bytes = whole(array.shape).count() * kFloatBytes;
  if (size > 0 && address + bytes > start + size) {
    throw InputError(fmt::format("an array on the GPU needs {} bytes for its shape, but its allocation has only {}",
                                 bytes, start + size - address));
  }
  return gpu;
}

namespace {

/// Serves a caller's array as a job's input or output. The card that holds the array uses it in place.
class GpuArray final : public Source, public Sink {
 public:
  GpuArray(ConstArrayView array, bool adds)
      : block_{const_cast<float*>(array.data), whole(array.shape), gpu_holding(array)}, adds_(adds) {}

  Storage storage() const override { return {.gpu = block_.gpu}; }
  std::optional<GpuBlock> on_gpu(const Box& /*box*/) const override { return block_; }
  bool adds() const override { return adds_; }
  void read(const Box& box, void* samples) const override {
    copy_from_card(box, block_, static_cast<float*>(samples), box);
  }
  void write(const Box& box, const float* values) override {
    copy_to_card(box, values, box, block_, /*adds=*/false);
  }
  void add(const Box& box, const float* values) override { copy_to_card(box, values, box, block_, /*adds=*/true); }

 private:
  GpuBlock block_;
  bool adds_;
};

}  // namespace

std::unique_ptr<Source> array_source(ConstArrayView array) {
  return std::make_unique<GpuArray>(array, /*adds=*/false);
}
std::unique_ptr<Sink> array_sink(ArrayView array, bool adds) { return std::make_unique<GpuArray>(array, adds); }

void wait_for_stream(int gpu, GpuStream stream) {
  const Context context(gpu);
  const Context::Scope scope(context);
  check(cudaStreamSynchronize(static_cast<cudaStream_t>(stream)), "waiting for the caller's stream");
}

}  // namespace ctrecon::cuda
