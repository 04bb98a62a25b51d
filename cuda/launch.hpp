#pragma once

#include "backend/backend.hpp"
#include "context.hpp"

namespace ctrecon::cuda {

/// Every step of a job that enqueues a kernel goes through here.
template <class Enqueue>
void launch(const Context& context, const ExecutorSetup& setup, Enqueue enqueue) {
  setup.before(DeviceStep::launch);
  const auto lock = context.lock_for_launch();
  enqueue();
}

}  // namespace ctrecon::cuda
