#pragma once

#include "ctrecon/simulate.hpp"
#include "options/table.hpp"

// The shared library exports this function for the Python bindings. It is not part of the public API.
#pragma GCC visibility push(default)
namespace ctrecon {

/// Returns nothing if no photons are given. Throws InputError if the other options are given without them.
std::optional<Exposure> exposure_of(const SimulationOptions& options);

}  // namespace ctrecon
#pragma GCC visibility pop
