#pragma once

#include <gmock/gmock.h>

#include <string>

#include "ctrecon/errors.hpp"

namespace ctrecon {

/// Matches a function that throws InputError with these words.
inline auto IsRefusedWith(const std::string& words) {
  return testing::ThrowsMessage<InputError>(testing::HasSubstr(words));
}

}  // namespace ctrecon
