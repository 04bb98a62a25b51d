// Wraps cuFFT. A plan works only on the card that was current when it was made. cuFFT has a CUDA runtime of its
// own, which is not wrapped, and which uses the real context that each call enters.

#include <cufft.h>
#include <dlfcn.h>

#include <map>
#include <string_view>

#include "call.hpp"

namespace ctrecon::virtual_cards {
namespace {

/// Runs the body of a call on a plan. The body takes the Call and the plan's card.
template <class Body>
cufftResult plan_call(const char* name, cufftHandle plan, Body body) {
  try {
    const Call call(name);
    Card& card = call.enter_current();
    call.require_owner(Resource::fft_plan, number_of(plan), card);
    return body(call, card);
  } catch (const Failure&) {
    return CUFFT_INTERNAL_ERROR;
  }
}

}  // namespace

CTRECON_WRAP(cufftResult, cufftCreate)(cufftHandle* handle) {
  try {
    Card& card = Call("cufftCreate").enter_current();
    const cufftResult status = CTRECON_REAL(cufftCreate)(handle);
    if (status == CUFFT_SUCCESS) record_owner({Resource::fft_plan, number_of(*handle), &card});
    return status;
  } catch (const Failure&) {
    return CUFFT_INTERNAL_ERROR;
  }
}

CTRECON_WRAP(cufftResult, cufftDestroy)(cufftHandle plan) {
  return plan_call("cufftDestroy", plan, [&](const Call&, Card& card) {
    forget_owner({Resource::fft_plan, number_of(plan), &card});
    return CTRECON_REAL(cufftDestroy)(plan);
  });
}

CTRECON_WRAP(cufftResult, cufftSetAutoAllocation)(cufftHandle plan, int allocates) {
  return plan_call("cufftSetAutoAllocation", plan,
                   [&](const Call&, Card&) { return CTRECON_REAL(cufftSetAutoAllocation)(plan, allocates); });
}

CTRECON_WRAP(cufftResult, cufftMakePlan1d)
(cufftHandle plan, int nx, cufftType type, int batch, std::size_t* bytes) {
  return plan_call("cufftMakePlan1d", plan,
                   [&](const Call&, Card&) { return CTRECON_REAL(cufftMakePlan1d)(plan, nx, type, batch, bytes); });
}

CTRECON_WRAP(cufftResult, cufftSetWorkArea)(cufftHandle plan, void* area) {
  return plan_call("cufftSetWorkArea", plan, [&](const Call& call, Card& card) {
    call.require_reach(area, card);
    return CTRECON_REAL(cufftSetWorkArea)(plan, area);
  });
}

CTRECON_WRAP(cufftResult, cufftSetStream)(cufftHandle plan, cudaStream_t stream) {
  return plan_call("cufftSetStream", plan, [&](const Call& call, Card& card) {
    call.require_stream(stream, card);
    return CTRECON_REAL(cufftSetStream)(plan, stream);
  });
}

CTRECON_WRAP(cufftResult, cufftExecC2C)
(cufftHandle plan, cufftComplex* input, cufftComplex* output, int direction) {
  return plan_call("cufftExecC2C", plan, [&](const Call& call, Card& card) {
    call.require_reach(input, card);
    call.require_reach(output, card);
    return CTRECON_REAL(cufftExecC2C)(plan, input, output, direction);
  });
}

// The library looks cuFFT's functions up when it runs, and here it gets their wrappers.
using Symbol = void*;
CTRECON_WRAP(Symbol, dlsym)(void* library, const char* name) noexcept {
  if (!std::string_view(name).starts_with("cufft")) return CTRECON_REAL(dlsym)(library, name);
  const std::map<std::string_view, Symbol> wrappers{
      {"cufftCreate", reinterpret_cast<Symbol>(&CTRECON_WRAPPER_OF(cufftCreate))},
      {"cufftDestroy", reinterpret_cast<Symbol>(&CTRECON_WRAPPER_OF(cufftDestroy))},
      {"cufftSetAutoAllocation", reinterpret_cast<Symbol>(&CTRECON_WRAPPER_OF(cufftSetAutoAllocation))},
      {"cufftMakePlan1d", reinterpret_cast<Symbol>(&CTRECON_WRAPPER_OF(cufftMakePlan1d))},
      {"cufftSetWorkArea", reinterpret_cast<Symbol>(&CTRECON_WRAPPER_OF(cufftSetWorkArea))},
      {"cufftSetStream", reinterpret_cast<Symbol>(&CTRECON_WRAPPER_OF(cufftSetStream))},
      {"cufftExecC2C", reinterpret_cast<Symbol>(&CTRECON_WRAPPER_OF(cufftExecC2C))},
  };
  const auto wrapper = wrappers.find(name);
  if (wrapper == wrappers.end()) stop(fmt::format("{} has no wrapper", name));
  return wrapper->second;
}

}  // namespace ctrecon::virtual_cards
