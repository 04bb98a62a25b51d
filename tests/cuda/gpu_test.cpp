// How the CUDA back end gets on with the caller's own use of the GPU.

#include <atomic>
#include <future>

#include "base/units.hpp"
#include "caller_memory.hpp"
#include "engine/arrays.hpp"
#include "fdk/reconstruction.hpp"
#include "support/jobs.hpp"
#include "support/on_device.hpp"
#include "support/refusal.hpp"

namespace ctrecon {
namespace {

/// A copy of a host array on GPU 0.
class GpuCopy {
 public:
  explicit GpuCopy(const Array& array)
      : shape_(array.shape()), values_(cuda::allocate_like_a_caller(0, array.size())) {
    cuda::copy_like_a_caller(array.data(), values_.get(), array.size());
  }
  ArrayView view() const { return {values_.get(), shape_, Memory::gpu}; }
  Array download() const {
    Array array(shape_);
    cuda::copy_like_a_caller(values_.get(), array.data(), array.size());
    return array;
  }

 private:
  Shape shape_;
  std::shared_ptr<float> values_;
};

Index free_gpu_bytes() { return cuda::open({cuda::list_gpus().devices[0]})->free_bytes(); }

class CallersGpu : public OnGpu {
 protected:
  const Geometry geometry{plain_orbit(30, 35, 70)};
  const Grid grid = plain_grid(29, 26, 23);
  const Array scan = reference::noise_array(geometry.shape());
  const Array expected = fdk_of_noise(geometry, grid, unmasked_on("cpu"));
};

TEST_F(CallersGpu, EitherArrayMayBeOnTheGpuUnderAnySplit) {
  const GpuCopy gpu_scan(scan);
  for (const char* list : {"0", "0:texture=17", "0:sms=8,0:sms=16:texture=24,cpu", "cpu:texture=17"}) {
    Fdk fdk(geometry, grid, unmasked_on(list));
    for (const ConstArrayView input : {ConstArrayView(scan), ConstArrayView(gpu_scan.view())}) {
      Array volume = poisoned(grid.shape());
      const GpuCopy gpu_volume(volume);
      fdk(input, volume);
      fdk(input, gpu_volume.view());
      EXPECT_LT(largest_difference(volume, expected), kSplitTolerance) << list;
      EXPECT_LT(largest_difference(gpu_volume.download(), expected), kSplitTolerance) << list;
    }
  }
}

TEST_F(CallersGpu, AnArrayThatIsNotWhatItSaysIsRefused) {
  Fdk fdk(geometry, grid, unmasked_on("0"));
  const GpuCopy volume(expected);
  EXPECT_THAT(
      [&] {
        fdk(scan, {volume.view().data + 1000, grid.shape(), Memory::gpu});
      },
      IsRefusedWith("its allocation has only"));
  EXPECT_THAT([&] { fdk(scan, {volume.view().data, grid.shape(), Memory::host}); }, IsRefusedWith("Memory::gpu"));
}

TEST_F(CallersGpu, ItsContextAndArraysStayAsTheyWere) {
  const GpuCopy mine(scan);
  const void* const context = cuda::current_context();
  fdk_of_noise(geometry, grid, unmasked_on("0:sms=8,0"));
  EXPECT_EQ(cuda::current_context(), context);
  EXPECT_EQ(largest_difference(mine.download(), scan), 0);
  const auto context_of_a_new_thread = [&] {
    fdk_of_noise(geometry, grid, unmasked_on("0"));
    return cuda::current_context();
  };
  EXPECT_EQ(std::async(std::launch::async, context_of_a_new_thread).get(), nullptr);
}

/// These read or take the card's free memory, so nothing else may run on it.
using GpuMemory = CallersGpu;

TEST_F(GpuMemory, IsFlatOverAThousandCallsOfWhichHalfFail) {
  Array volume(grid.shape());
  HostArraySink sink(volume.data(), volume.shape());
  int failures = 0;
  const auto call = [&](int number) {
    std::atomic<int> steps = 0;
    const auto hook = [&](DeviceStep /*step*/, const std::string& /*device*/) {
      if (steps++ != number / 4 % 36) return;
      if (number % 4 == 1) throw OutOfMemory("injected");
      if (number % 4 > 1) throw DeviceError("injected");
    };
    try {
      Reconstruction(geometry, grid, unmasked_on(number % 25 == 0 ? "0:sms=16" : "0"), {}, hook)
          .run(reference::NoiseSource(), sink);
    } catch (const DeviceError&) {
      ++failures;
    }
  };
  for (int i = 0; i < 26; ++i) call(i);  // loads the kernels
  const Index before = free_gpu_bytes();
  failures = 0;
  for (int i = 0; i < 1000; ++i) call(i);
  EXPECT_EQ(free_gpu_bytes(), before);
  EXPECT_EQ(failures, 500);
}

TEST_F(GpuMemory, TakenByOthersInMidRunLeadsToSmallerParts) {
  const Geometry large(plain_orbit(512, 512, 32));
  const Grid large_grid = plain_grid(512, 512, 512);
  std::string notices;
  FdkOptions options = unmasked_on("0");
  options.on_notice = [&](std::string_view notice) { notices += notice; };
  std::shared_ptr<float> taken;
  const auto take_memory = [&](DeviceStep /*step*/, const std::string& /*device*/) {
    if (!taken) taken = cuda::allocate_like_a_caller(0, (free_gpu_bytes() - 200 * kMiB) / kFloatBytes);
  };
  reference::SpotSink sink;
  Reconstruction(large, large_grid, options, {}, take_memory).run(reference::NoiseSource(), sink);
  EXPECT_THAT(notices, testing::HasSubstr("ran out of memory"));
  EXPECT_EQ(sink.voxels_written, large_grid.size().prod());
  EXPECT_TRUE(matches_reference(sink.spots, large, large_grid, options));
}

TEST_F(GpuMemory, AFullCardIsBusyAndTheCpuDoesNotStepIn) {
  const auto taken = cuda::allocate_like_a_caller(0, (free_gpu_bytes() - 16 * kMiB) / kFloatBytes);
  const bool is_the_default = cuda::list_gpus().devices.size() == 1 && std::getenv("CTRECON_DEVICES") == nullptr;
  EXPECT_THROW(fdk_of_noise(geometry, grid, unmasked_on(is_the_default ? "" : "0")), DevicesBusy);
}

}  // namespace
}  // namespace ctrecon
