#pragma once

#include "backend/backend.hpp"
#include "context.hpp"

namespace ctrecon::cuda {

/// `context` must be current, and outlive the executor.
std::unique_ptr<Executor> make_executor(const Context& context, const ExecutorSetup& setup);

}  // namespace ctrecon::cuda
