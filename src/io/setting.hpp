#pragma once

#include <string>
#include <variant>

namespace ctrecon {

enum class Origin { file, flag, by_default, missing };

/// One value that a scan is read with, and where it came from.
struct Setting {
  std::string name;
  Origin origin = Origin::missing;
  std::variant<std::monostate, double, std::string> value{};
  std::string units{};
  /// Such as "/exchange/theta in scan.h5".
  std::string source{};
};

}  // namespace ctrecon
