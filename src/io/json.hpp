#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "ctrecon/grid.hpp"
#include "io/setting.hpp"

namespace ctrecon {

using Json = nlohmann::ordered_json;

/// Bytes that are not UTF-8, as a file name may have, become U+FFFD.
inline std::string json_text(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace); }

inline Json json_value(const Setting& setting) {
  if (const auto* number = std::get_if<double>(&setting.value)) return *number;
  if (const auto* text = std::get_if<std::string>(&setting.value)) return *text;
  return nullptr;
}

/// Each member is in the order x, y, z.
inline Json json_value(const Grid& grid) {
  const auto triple = [](const auto& vector) { return Json{vector.x(), vector.y(), vector.z()}; };
  return {
      {"size", triple(grid.size())}, {"voxel_size", triple(grid.voxel_size())}, {"center", triple(grid.center())}};
}

}  // namespace ctrecon
