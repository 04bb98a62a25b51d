#include "devices/gpus.hpp"

#include <fmt/core.h>

#include <cstring>

#include "backproject.hpp"
#include "base/units.hpp"
#include "devices/missing_gpus.hpp"
#include "devices/pci.hpp"
#include "driver.hpp"
#include "executor.hpp"
#include "fft_library.hpp"
#include "layered_texture.hpp"
#include "sum_views.hpp"

namespace ctrecon::cuda {
namespace {

/// Formats a UUID as nvidia-smi prints it.
std::string uuid_text(const char* prefix, const cudaUUID_t& uuid) {
  std::string text = prefix;
  for (int i = 0; i < 16; ++i) {
    const bool starts_group = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    text += fmt::format("{}{:02x}", starts_group ? "-" : "", static_cast<unsigned char>(uuid.bytes[i]));
  }
  return text;
}

/// Returns the name by which CUDA_VISIBLE_DEVICES knows a card or a MIG instance.
std::string uuid_of(int index, const cudaDeviceProp& card) {
  // The name of an instance ends with its profile, as in "NVIDIA A100-SXM4-40GB MIG 1g.5gb".
  if (std::string_view(card.name).find(" MIG ") == std::string_view::npos) return uuid_text("GPU", card.uuid);
  // Only the driver's call is documented to give the UUID of the instance, and not that of its card.
  CUdevice device = 0;
  CUuuid uuid{};
  const bool is_known =
      driver().device(&device, index) == CUDA_SUCCESS && driver().uuid(&uuid, device) == CUDA_SUCCESS;
  return uuid_text("MIG", is_known ? uuid : card.uuid);
}

/// Adds what the planner needs to estimate times on a card that has not been timed.
void add_rates(Device& device, int index, const cudaDeviceProp& card) {
  constexpr int kUsualKilohertz = 1'500'000;
  // A multiprocessor fetches four bilinear samples in each cycle, and one sample makes one voxel update.
  constexpr double kUpdatesPerCycle = 4;
  const auto positive_or = [&](cudaDeviceAttr attribute, int fallback) {
    const int value = attribute_of(index, attribute).value_or(0);
    return value > 0 ? value : fallback;
  };
  device.speed =
      kUpdatesPerCycle * card.multiProcessorCount * positive_or(cudaDevAttrClockRate, kUsualKilohertz) / 1e6;
  device.double_speed = 1.0 / positive_or(cudaDevAttrSingleToDoublePrecisionPerfRatio, 2);
  device.has_watchdog = attribute_of(index, cudaDevAttrKernelExecTimeout).value_or(0) != 0;
  device.cache_bytes = card.l2CacheSize;
  const PciBus bus;
  device.numa_node = bus.numa_node(device.pci_address);
  // A card that shares the host's memory or its page tables, as in Grace Hopper, does not copy over PCIe.
  if (card.integrated == 0 && card.pageableMemoryAccessUsesHostPageTables == 0)
    device.link_bytes_per_second = bus.link_bytes_per_second(device.pci_address).value_or(kUsualLinkBytesPerSecond);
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
  device.uuid = uuid_of(index, card);
  device.pci_address = fmt::format("{:04x}:{:02x}:{:02x}.0", card.pciDomainID, card.pciBusID, card.pciDeviceID);
  device.compute_capability = fmt::format("{}.{}", card.major, card.minor);
  add_rates(device, index, card);
  if (is_prohibited(index)) device.problem = kProhibited;
  return device;
}

Machine explain_missing_gpus(cudaError_t status) {
  if (status == cudaErrorNoDevice)
    return machine_without_gpus(DriverState::finds_no_card, cudaGetErrorString(status));
  if (status != cudaErrorInsufficientDriver)
    return machine_without_gpus(DriverState::fails, cudaGetErrorString(status));
  // The version is 0 if no driver is installed.
  int version = 0;
  if (cudaDriverGetVersion(&version) != cudaSuccess) cudaGetLastError();
  return machine_without_gpus(version == 0 ? DriverState::absent : DriverState::fails,
                              fmt::format("it is for CUDA {}.{}, and this build needs one for CUDA {}",
                                          version / 1000, version % 1000 / 10, CUDA_VERSION / 1000));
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

  double measure_link() const override {
    constexpr Index kBytes = 8 * kMiB;
    const Context::Scope scope(context_.whole_card());
    const Allocator allocator(context_.whole_card());
    const Stream stream = allocator.stream();
    const Event start = allocator.event(cudaEventDefault);
    const Event end = allocator.event(cudaEventDefault);
    const PinnedMemory from = allocator.pinned_memory(kBytes);
    const DeviceMemory to = allocator.device_memory(kBytes);
    std::memset(from.get(), 0, kBytes);
    const auto copy = [&] {
      check(cudaMemcpyAsync(to.get(), from.get(), kBytes, cudaMemcpyHostToDevice, stream.get()), "timing the link");
    };
    // The first copy wakes the link, and keeps the card busy while the timed one is enqueued.
    copy();
    record(start, stream);
    copy();
    record(end, stream);
    const double seconds = seconds_between(start, end);
    return seconds > 0 ? static_cast<double>(kBytes) / seconds : kUsualLinkBytesPerSecond;
  }

  std::unique_ptr<Executor> make_executor(const ExecutorSetup& setup) const override {
    const Context::Scope scope(context_);
    return cuda::make_executor(context_, setup);
  }

  void sum_views(const ViewSums& sums, std::span<const SummedView> views, float* values) const override {
    const Context::Scope scope(context_);
    const Allocator allocator(context_);
    const Index bytes = sums.count() * kFloatBytes;
    const DeviceMemory table = allocator.device_memory(static_cast<Index>(views.size_bytes()));
    const DeviceMemory result = allocator.device_memory(bytes);
    const Stream stream = allocator.stream();
    check(cudaMemcpyAsync(table.get(), views.data(), views.size_bytes(), cudaMemcpyHostToDevice, stream.get()),
          "copying the views' matrices to the GPU");
    {
      const auto lock = context_.lock_for_launch();
      cuda::sum_views(sums, static_cast<const SummedView*>(table.get()), static_cast<int>(views.size()),
                      static_cast<float*>(result.get()), stream.get());
    }
    check(cudaMemcpyAsync(values, result.get(), bytes, cudaMemcpyDeviceToHost, stream.get()),
          "copying results from the GPU");
    check(cudaStreamSynchronize(stream.get()), "backprojecting");
  }

 private:
  Context context_;
  Index shared_bytes_ = 0;
};

}  // namespace

Machine list_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  Machine machine;
  if (status != cudaSuccess) {
    cudaGetLastError();
    machine = explain_missing_gpus(status);
    if (!machine.is_broken) return machine;
  }
  // Without cuFFT this installation is one for the CPU, so even a broken driver is then no reason to refuse a job.
  try {
    fft_library();
  } catch (const DeviceError& error) {
    return {{}, error.what()};
  }
  for (int i = 0; status == cudaSuccess && i < count; ++i) machine.devices.push_back(describe_gpu(i));
  return machine;
}

std::unique_ptr<Backend> open(const Choice& choice) { return std::make_unique<GpuBackend>(choice); }

}  // namespace ctrecon::cuda
