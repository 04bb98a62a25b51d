#pragma once

#include "backend/backend.hpp"

namespace ctrecon::cpu {

/// `device.processors` is its number of threads.
std::unique_ptr<Backend> open(const Device& device);

}  // namespace ctrecon::cpu
