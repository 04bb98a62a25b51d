#pragma once

#include <numbers>
#include <string>

#include "ctrecon/array.hpp"

namespace ctrecon {

inline constexpr Index kKiB = Index{1} << 10;
inline constexpr Index kMiB = Index{1} << 20;
inline constexpr Index kGiB = Index{1} << 30;

inline constexpr double kMicronsPerMillimeter = 1000;

constexpr double radians(double angle_in_degrees) { return angle_in_degrees * std::numbers::pi / 180; }
constexpr double degrees(double angle_in_radians) { return angle_in_radians * 180 / std::numbers::pi; }

/// Returns a size in binary units, such as "1.50 GiB".
std::string format_bytes(Index bytes);

}  // namespace ctrecon
