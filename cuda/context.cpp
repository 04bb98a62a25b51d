#include "context.hpp"

#include <vector>

#include "ctrecon/errors.hpp"
#include "devices/device_list.hpp"
#include "driver.hpp"

namespace ctrecon::cuda {
namespace {

constexpr const char* kNoGreenContexts =
    "sms= in --devices needs a build with CUDA 12.5 or newer, and a driver as new; update them or leave sms= out";

}  // namespace

Context::Context(int gpu, std::optional<Range> multiprocessors) {
  // The runtime then keeps the context for the life of the process, so that only the first job pays for its start.
  const cudaError_t status = cudaInitDevice(gpu, 0, 0);
  if (status == cudaErrorDevicesUnavailable) {
    cudaGetLastError();
    throw DevicesBusy("another process has it in exclusive mode");
  }
  check(status, "starting the GPU");
  check(driver().device(&device_, gpu), "finding the GPU");
  check(driver().retain_primary(&context_, device_), "starting the GPU");
  try {
    if (multiprocessors) confine_to(*multiprocessors);
  } catch (...) {
    release();
    throw;
  }
}

Context::~Context() { release(); }

void Context::release() noexcept {
#if CUDA_VERSION >= 12050
  if (green_ != nullptr) driver().destroy_green(green_);
#endif
  driver().release_primary(device_);
}

#if CUDA_VERSION >= 12050
void Context::confine_to(Range multiprocessors) {
  if (driver().create_green == nullptr) throw InputError(kNoGreenContexts);
  constexpr const char* kDoing = "setting multiprocessors aside for sms=";
  CUdevResource card{};
  check(driver().device_resource(device_, &card, CU_DEV_RESOURCE_TYPE_SM), kDoing);
  // Every entry of a card makes the same split, so different groups are different multiprocessors.
  unsigned count = card.sm.smCount / kMultiprocessorGroup;
  std::vector<CUdevResource> groups(count);
  check(driver().split_multiprocessors(groups.data(), &count, &card, nullptr, 0, kMultiprocessorGroup), kDoing);

  std::vector<CUdevResource> mine;
  for (Index i = 0; i < std::min<Index>(multiprocessors.size() / kMultiprocessorGroup, count); ++i) {
    mine.push_back(groups[(multiprocessors.begin / kMultiprocessorGroup + i) % count]);
  }
  CUdevResourceDesc description{};
  check(driver().describe_resources(&description, mine.data(), static_cast<unsigned>(mine.size())), kDoing);
  check(driver().create_green(&green_, description, device_, CU_GREEN_CTX_DEFAULT_STREAM), kDoing);
  check(driver().context_of_green(&context_, green_), kDoing);
}
#else
void Context::confine_to(Range /*multiprocessors*/) { throw InputError(kNoGreenContexts); }
#endif

cudaStream_t Context::create_stream() const {
  cudaStream_t stream = nullptr;
#if CUDA_VERSION >= 12050
  if (green_ != nullptr) {
    check(driver().create_green_stream(&stream, green_, CU_STREAM_NON_BLOCKING, 0), "creating a stream");
    return stream;
  }
#endif
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
  return stream;
}

Context::Scope::Scope(const Context& context) { check(driver().push(context.context_), "selecting the GPU"); }

Context::Scope::~Scope() { driver().pop(nullptr); }

void Context::while_current(const std::function<void()>& release) const noexcept {
  if (driver().push(context_) != CUDA_SUCCESS) return;
  release();
  driver().pop(nullptr);
}

}  // namespace ctrecon::cuda
