#include "context.hpp"

#include <map>

#include "ctrecon/errors.hpp"
#include "driver.hpp"
#include "green_contexts.hpp"

namespace ctrecon::cuda {
namespace {

std::shared_mutex& mutex_of_card(int gpu) {
  static std::mutex mutex;
  // The map is never destroyed, because a caller's static objects may still hold contexts at exit.
  static auto& by_card = *new std::map<int, std::shared_mutex>;
  const std::lock_guard lock(mutex);
  return by_card[gpu];
}

}  // namespace

std::optional<int> attribute_of(int gpu, cudaDeviceAttr attribute) {
  int value = 0;
  if (cudaDeviceGetAttribute(&value, attribute, gpu) == cudaSuccess) return value;
  cudaGetLastError();
  return std::nullopt;
}

Context::Context(int gpu, std::optional<Range> multiprocessors) : card_mutex_(mutex_of_card(gpu)) {
  if (multiprocessors) {
    whole_card_ = std::make_unique<Context>(gpu);
    context_ = lease_.emplace(whole_card_->device_, whole_card_->context_, *multiprocessors).context();
    return;
  }
  // After this call the runtime keeps the context until the process ends, so only the first job pays for starting
  // it.
  const cudaError_t status = cudaInitDevice(gpu, 0, 0);
  if (status == cudaErrorDevicesUnavailable) {
    cudaGetLastError();
    if (is_prohibited(gpu)) throw DeviceError(kProhibited);
    throw DevicesBusy("another process has it in exclusive mode");
  }
  check(status, "starting the GPU");
  check(driver().device(&device_, gpu), "finding the GPU");
  check(driver().retain_primary(&context_, device_), "starting the GPU");
}

// NOLINTNEXTLINE(bugprone-exception-escape): driver() throws only before the first context exists.
Context::~Context() {
  if (!whole_card_) driver().release_primary(device_);
}

std::unique_lock<std::recursive_mutex> Context::take_turn() const {
  return lease_ ? std::unique_lock(turn_mutex_) : std::unique_lock<std::recursive_mutex>();
}

Context::Scope::Scope(const Context& context) : turn_(context.take_turn()) {
  check(driver().push(context.context_), "selecting the GPU");
}

// NOLINTNEXTLINE(bugprone-exception-escape): driver() throws only before the first context exists.
Context::Scope::~Scope() { driver().pop(nullptr); }

// NOLINTNEXTLINE(bugprone-exception-escape): driver() throws only before the first context exists.
void Context::while_current(const std::function<void()>& release) const noexcept {
  const auto turn = take_turn();
  if (driver().push(context_) != CUDA_SUCCESS) return;
  release();
  driver().pop(nullptr);
}

}  // namespace ctrecon::cuda
