#pragma once

#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

namespace ctrecon {

/// Parses the text, and returns nothing unless all of it is one finite number. The decimal mark is a point in every
/// locale.
template <class Number = double>
std::optional<Number> to_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number{};
  const char* const end = text.data() + text.size();
  const auto result = std::from_chars(text.data(), end, number);
  if (result.ec != std::errc() || result.ptr != end || !std::isfinite(number)) return std::nullopt;
  return number;
}

}  // namespace ctrecon
