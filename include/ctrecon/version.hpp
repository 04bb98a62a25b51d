#pragma once

#include <string_view>

#pragma GCC visibility push(default)
namespace ctrecon {

/// Returns the library's version, as "major.minor.patch".
std::string_view version();

}  // namespace ctrecon
#pragma GCC visibility pop
