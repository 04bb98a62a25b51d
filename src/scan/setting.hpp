#pragma once

#include <string>
#include <variant>

#include "base/json.hpp"

namespace ctrecon {

enum class Origin { file, flag, by_default, missing };

/// One value that a scan is read with, and where it came from.
struct Setting {
  using Value = std::variant<std::monostate, double, std::string>;

  std::string name;
  Origin origin = Origin::missing;
  Value value{};
  std::string units{};
  /// The place in the file that holds the value, such as "/exchange/theta in scan.h5".
  std::string source{};
};

inline Json json_value(const Setting& setting) {
  if (const auto* number = std::get_if<double>(&setting.value)) return *number;
  if (const auto* text = std::get_if<std::string>(&setting.value)) return json_string(*text);
  return nullptr;
}

}  // namespace ctrecon
