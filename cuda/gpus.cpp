#include "devices/gpus.hpp"

#include <fmt/core.h>

#include "backproject.hpp"
#include "executor.hpp"
#include "layered_texture.hpp"

namespace ctrecon::cuda {
namespace {

/// Formats a UUID as nvidia-smi prints it.
std::string uuid_text(const cudaUUID_t& uuid) {
  std::string text = "GPU";
  for (int i = 0; i < 16; ++i) {
    const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    text += fmt::format("{}{:02x}", starts_group ? "-" : "", static_cast<unsigned char>(uuid.bytes[i]));
  }
  return text;
}

Device describe_gpu(int index) {
  Device device{.name = "GPU", .gpu = index, .entry = std::to_string(index)};
  cudaDeviceProp card{};
  if (const cudaError_t status = cudaGetDeviceProperties(&card, index); status != cudaSuccess) {
    device.problem = cudaGetErrorString(cudaGetLastError());
    return device;
  }
  device.name = card.name;
  device.total_bytes = static_cast<Index>(card.totalGlobalMem);
  device.processors = card.multiProcessorCount;
  device.shared_bytes = static_cast<Index>(card.sharedMemPerBlockOptin);
  for (int axis = 0; axis < 3; ++axis) {
    // The filter writes the texture through a surface, which has limits of its own.
    device.max_texture_layered[axis] = std::min(card.maxTexture2DLayered[axis], card.maxSurface2DLayered[axis]);
    device.max_texture_3d[axis] = card.maxTexture3D[axis];
  }
  device.uuid = uuid_text(card.uuid);
  device.pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", card.pciDomainID, card.pciBusID, card.pciDeviceID);
  device.compute_capability = fmt::format("{}.{}", card.major, card.minor);
  return device;
}

std::optional<Range> multiprocessors_of(const Choice& choice) {
  if (!choice.first_multiprocessor) return std::nullopt;
  return Range{*choice.first_multiprocessor, *choice.first_multiprocessor + choice.device.processors};
}

class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(const Choice& choice) : context_(*choice.device.gpu, multiprocessors_of(choice)) {
    const Context::Scope scope(context_);
    if (kernel_architecture() >= kLeastSharedMemoryArchitecture) shared_bytes_ = choice.device.shared_bytes;
  }

  Index shared_bytes() const override { return shared_bytes_; }

  Index free_bytes() const override {
    const Context::Scope scope(context_);
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "asking for the free memory");
    return static_cast<Index>(free);
  }

  double measure_speed() const override {
    constexpr int kSide = 512;
    constexpr Index kTextureSide = 64;
    constexpr double kLongEnough = 0.003;  // seconds
    const Context::Scope scope(context_);
    const Allocator allocator(context_);
    const Stream stream = allocator.stream();
    const Event start = allocator.event(cudaEventDefault);
    const Event end = allocator.event(cudaEventDefault);
    const LayeredTexture texture(allocator, {kTextureSide, kTextureSide, kMaxLayers}, Precision::fast);
    const KernelViews views = trial_views(kTextureSide, 1.0F / 12);
    // All slices are added to this one slice, because nobody reads the result.
    const Index slice_bytes = Index{kSide} * kSide * kFloatBytes;
    const DeviceMemory slice = allocator.device_memory(slice_bytes);
    check(cudaMemsetAsync(slice.get(), 0, slice_bytes, stream.get()), "clearing the voxels");
    const auto seconds_for = [&](int slices) {
      const KernelVoxels voxels{static_cast<float*>(slice.get()), kSide, 0, {-kSide / 2, -kSide / 2, -slices / 2},
                                {kSide, kSide, slices},           {}};
      const auto lock = context_.lock_for_launch();
      record(start, stream);
      backproject_plain(texture.texture(), Precision::fast, views, voxels, stream.get());
      record(end, stream);
      return seconds_between(start, end);
    };
    int slices = kRunLength;
    seconds_for(slices);  // The first launch loads the kernel.
    while (seconds_for(slices) < kLongEnough && slices < kSide) slices *= 2;
    return static_cast<double>(Index{kSide} * kSide * slices * views.count) / seconds_for(slices) / 1e9;
  }

  std::unique_ptr<Executor> make_executor(const ExecutorSetup& setup) const override {
    const Context::Scope scope(context_);
    return cuda::make_executor(context_, setup);
  }

 private:
  Context context_;
  Index shared_bytes_ = 0;
};

}  // namespace

Machine list_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess) {
    cudaGetLastError();
    if (status != cudaErrorInsufficientDriver) return {{}, cudaGetErrorString(status)};
    return {{}, fmt::format("the NVIDIA driver is missing, or too old for CUDA {}", CUDA_VERSION / 1000)};
  }
  Machine machine;
  for (int i = 0; i < count; ++i) machine.devices.push_back(describe_gpu(i));
  return machine;
}

std::unique_ptr<Backend> open(const Choice& choice) { return std::make_unique<GpuBackend>(choice); }

}  // namespace ctrecon::cuda
