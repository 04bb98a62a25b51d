#pragma once

#include "context.hpp"
#include "engine/backend.hpp"

namespace ctrecon::cuda {

/// `context` must be current, and outlive the executor.
std::unique_ptr<Executor> make_executor(const Context& context, const ExecutorSetup& setup);

}  // namespace ctrecon::cuda
