#pragma once

#include "base/json.hpp"
#include "geometry/grid_frame.hpp"

namespace ctrecon {

/// Returns the grid as records and reports hold it. Each member is in the order x, y, z, and lengths are in mm.
/// Only a rotated grid has a rotation, so that the identity of other jobs does not depend on it.
inline Json json_value(const Grid& grid) {
  const auto triple = [](const auto& vector) { return Json{vector.x(), vector.y(), vector.z()}; };
  Json json = {
      {"size", triple(grid.size())}, {"voxel_size", triple(grid.voxel_size())}, {"center", triple(grid.center())}};
  if (is_rotated(grid)) json["rotation"] = triple(grid.rotation());
  return json;
}

}  // namespace ctrecon
