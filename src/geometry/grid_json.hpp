#pragma once

#include "base/json.hpp"
#include "ctrecon/grid.hpp"

namespace ctrecon {

/// Returns the grid as records and reports hold it. Each member is in the order x, y, z, and lengths are in mm.
inline Json json_value(const Grid& grid) {
  const auto triple = [](const auto& vector) { return Json{vector.x(), vector.y(), vector.z()}; };
  return {
      {"size", triple(grid.size())}, {"voxel_size", triple(grid.voxel_size())}, {"center", triple(grid.center())}};
}

}  // namespace ctrecon
