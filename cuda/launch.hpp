#pragma once

#include "backend/backend.hpp"
#include "context.hpp"

namespace ctrecon::cuda {

/// Calls the fault hook, and then `enqueue` under the card's launch lock. Every kernel of a job is enqueued this
/// way.
template <class Enqueue>
void launch(const Context& context, const ExecutorSetup& setup, Enqueue enqueue) {
  setup.before(DeviceStep::launch);
  const auto lock = context.lock_for_launch();
  enqueue();
}

}  // namespace ctrecon::cuda
