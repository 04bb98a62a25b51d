// Tells angles in radians from a narrow arc in degrees.

#include "geometry/radians.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "base/units.hpp"
#include "ctrecon/orbit_fit.hpp"

namespace ctrecon {
namespace {

/// Returns the span of the angles, and that span plus one mean step.
std::array<double, 2> spans_of(const std::vector<double>& angles) {
  const auto [least, greatest] = std::ranges::minmax(angles);
  const auto count = static_cast<double>(angles.size());
  return {greatest - least, (greatest - least) * count / (count - 1)};
}

/// Half a turn and a full turn are often typed with few digits, as in 6.28. Longer arcs must match closely, because
/// 22 and 44 degrees are nearly multiples of pi too.
bool is_multiple_of_pi(double arc) {
  const double multiple = std::round(arc / std::numbers::pi);
  const double tolerance = multiple <= 2 ? 0.003 * arc : 1e-4;
  return multiple >= 1 && multiple <= 40 && std::abs(arc - multiple * std::numbers::pi) < tolerance;
}

}  // namespace

bool span_a_round_arc(const std::vector<double>& angles) {
  const std::array spans = spans_of(angles);
  return std::ranges::none_of(spans, is_multiple_of_pi) &&
         std::ranges::any_of(spans, [](double arc) { return std::abs(std::remainder(arc, 0.1)) < 2e-4; });
}

std::optional<std::string> doubt_about_angles(const Geometry& geometry) {
  if (geometry.views().size() < 3) return std::nullopt;
  // The detector's own angle is used, so a source that moves above a fixed detector draws no warning.
  std::vector<double> angles;
  for (const View& view : geometry.views()) {
    const double angle = degrees(std::atan2(view.column_step.y(), view.column_step.x()));
    angles.push_back(angles.empty() ? angle : angles.front() + std::remainder(angle - angles.front(), 360));
  }
  const std::array spans = spans_of(angles);
  const bool is_odd_and_within_a_turn =
      angles.size() >= 8 && spans[0] > 0.5 && spans[0] < 2.1 * std::numbers::pi && !span_a_round_arc(angles);
  if (!is_odd_and_within_a_turn && std::ranges::none_of(spans, is_multiple_of_pi)) return std::nullopt;
  return fmt::format("the angles span only {:.3g} degrees, so they look like radians; give all angles in degrees",
                     spans[0]);
}

}  // namespace ctrecon
