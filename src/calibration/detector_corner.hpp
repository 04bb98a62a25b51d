#pragma once

#include <Eigen/Core>
#include <cmath>

#include "base/box.hpp"

namespace ctrecon {

/// Returns the distance from a detector's middle to its corner, which is also how far a roll of one radian moves
/// the corner. The unit is a cell whose width and height in pixels are `cell`.
inline double distance_to_corner(Index columns, Index rows, const Eigen::Array2d& cell = {1, 1}) {
  return std::hypot(static_cast<double>(columns) / cell[0], static_cast<double>(rows) / cell[1]) / 2;
}

}  // namespace ctrecon
