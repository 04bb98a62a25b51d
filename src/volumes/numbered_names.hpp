#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "ctrecon/array.hpp"
#include "files/text_file.hpp"

namespace ctrecon {

/// The names of a series of files that ctrecon writes, such as slice_0000.tif and on.
struct NumberedNames {
  /// All `count` names have the same number of digits, so that they sort in order.
  std::string name(Index number, Index count) const {
    return fmt::format("{}{:0{}}{}", prefix, number, std::max(std::to_string(count - 1).size(), kLeastDigits),
                       ending);
  }

  /// Returns true if name() can give this name.
  bool includes(std::string_view name) const {
    if (!name.starts_with(prefix) || !name.ends_with(ending)) return false;
    name = name.substr(prefix.size(), name.size() - prefix.size() - ending.size());
    return name.size() >= kLeastDigits && std::ranges::all_of(name, is_digit);
  }

  static constexpr std::size_t kLeastDigits = 4;
  std::string_view prefix;
  std::string_view ending;
};

}  // namespace ctrecon
