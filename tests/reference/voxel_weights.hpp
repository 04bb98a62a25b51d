#pragma once

// The weights of a helix and of a stack of circles, from their definitions and in float64. Points are in mm, in the
// frame of the scan's axis.

#include "fdk/helix.hpp"

namespace ctrecon::reference {

/// Rises from 0 to 1 as t goes from 0 to 1.
inline double smooth_step(double t) { return t < 0 ? 0 : (t > 1 ? 1 : 3 * t * t - 2 * t * t * t); }

/// Returns the weight of the ray from the helix at `angle` radians through a point. The weights of all rays through
/// that point in one vertical plane add up to 1.
double helix_weight(const HelixFit& helix, double angle, const Eigen::Vector3d& point);

/// Returns the share of one circle of a stack in a point. `circles` holds the views of each circle, from the lowest
/// up.
double stack_share(const std::vector<Geometry>& circles, std::size_t circle, const Eigen::Vector3d& point);

}  // namespace ctrecon::reference
