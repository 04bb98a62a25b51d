#pragma once

#include "backend/backend.hpp"

namespace ctrecon::cpu {

/// Opens the CPU as a back end with `device.processors` threads.
std::unique_ptr<Backend> open(const Device& device);

}  // namespace ctrecon::cpu
