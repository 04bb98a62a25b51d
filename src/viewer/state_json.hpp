#pragma once

// The parts of the state that the page gets for both a scan and a volume.

#include "base/json.hpp"
#include "base/notice.hpp"
#include "ctrecon/grid.hpp"

namespace ctrecon::viewer {

inline Json describe_grid(const Grid& grid) {
  const auto triple = [](const auto& vector) { return Json::array({vector.x(), vector.y(), vector.z()}); };
  const Eigen::Matrix3d& axes = grid.axes();
  return {{"size", triple(grid.size())},
          {"voxel_size", triple(grid.voxel_size())},
          {"center", triple(grid.center())},
          {"rotation", triple(grid.rotation())},
          {"axes", {triple(axes.col(0)), triple(axes.col(1)), triple(axes.col(2))}}};
}

inline Json describe_notices(const std::vector<std::string>& notices) {
  Json messages = Json::array();
  for (const std::string& notice : notices) {
    const bool is_warning = notice.starts_with(kWarningPrefix);
    messages.push_back(
        {{"text", notice.substr(is_warning ? kWarningPrefix.size() : 0)}, {"is_warning", is_warning}});
  }
  return messages;
}

}  // namespace ctrecon::viewer
