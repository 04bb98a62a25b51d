#include "green_contexts.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "check.hpp"
#include "ctrecon/errors.hpp"
#include "devices/device_list.hpp"
#include "driver.hpp"
#include "options/messages.hpp"

namespace ctrecon::cuda {

#if CUDA_VERSION >= 12050
namespace {

constexpr const char* kDoing = "setting multiprocessors aside for sms=";

CUcontext create(CUdevice device, Range multiprocessors) {
  CUdevResource card{};
  check(driver().device_resource(device, &card, CU_DEV_RESOURCE_TYPE_SM), kDoing);
  // Every entry of a card splits it in the same way, so different groups hold different multiprocessors.
  unsigned count = card.sm.smCount / kMultiprocessorGroup;
  std::vector<CUdevResource> groups(count);
  check(driver().split_multiprocessors(groups.data(), &count, &card, nullptr, 0, kMultiprocessorGroup), kDoing);
  std::vector<CUdevResource> mine;
  for (Index i = 0; i < std::min<Index>(multiprocessors.size() / kMultiprocessorGroup, count); ++i) {
    mine.push_back(groups[(multiprocessors.begin / kMultiprocessorGroup + i) % count]);
  }
  CUdevResourceDesc description{};
  check(driver().describe_resources(&description, mine.data(), static_cast<unsigned>(mine.size())), kDoing);
  CUgreenCtx green = nullptr;
  check(driver().create_green(&green, description, device, CU_GREEN_CTX_DEFAULT_STREAM), kDoing);
  CUcontext context = nullptr;
  check(driver().context_of_green(&context, green), kDoing);
  return context;
}

CUcontext find_or_create(CUdevice device, CUcontext primary, Range multiprocessors) {
  static std::mutex mutex;
  static std::map<std::tuple<unsigned long long, Index, Index>, CUcontext> contexts;
  // A caller's cudaDeviceReset destroys the green contexts and gives the primary context a new id. The id is
  // therefore part of the key.
  unsigned long long id = 0;
  check(driver().context_id(primary, &id), kDoing);
  const std::lock_guard lock(mutex);
  CUcontext& context = contexts[{id, multiprocessors.begin, multiprocessors.end}];
  if (context == nullptr) context = create(device, multiprocessors);
  return context;
}

}  // namespace
#endif

CUcontext green_context([[maybe_unused]] CUdevice device, [[maybe_unused]] CUcontext primary,
                        [[maybe_unused]] Range multiprocessors) {
#if CUDA_VERSION >= 12050
  if (driver().create_green != nullptr) return find_or_create(device, primary, multiprocessors);
#endif
  throw InputError(
      with_option_names("sms= in `devices` needs a build with CUDA 12.5 or newer, and a driver as new; update them "
                        "or leave sms= out"));
}

}  // namespace ctrecon::cuda
