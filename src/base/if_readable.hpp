#pragma once

#include <optional>

#include "ctrecon/errors.hpp"

namespace ctrecon {

/// Returns the result of `read`, or nothing if `read` throws InputError.
template <class Read>
auto if_readable(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace ctrecon
