#include "fdk/orbit.hpp"

#include <fmt/core.h>

#include <Eigen/Geometry>
#include <algorithm>
#include <numbers>

#include "base/notice.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/fan.hpp"

namespace ctrecon {
namespace {

constexpr double kFullTurn = 2 * std::numbers::pi;

/// Degrees out of the orbit's plane.
double elevation(const Eigen::Vector3d& direction) {
  return degrees(std::atan2(std::abs(direction.z()), direction.head<2>().norm()));
}

void check_gap(double gap, std::size_t views, const NoticeCallback& on_notice) {
  // A sparse scan has wide gaps too, but even ones.
  const bool stands_out = gap > 4 * 360.0 / static_cast<double>(views);
  if (gap >= 135 || (stands_out && gap > 20)) {
    const double arc = 360 - gap;
    throw InputError(fmt::format("the angles span only {:.4g} degrees, but fdk needs a full circle; {}", arc,
                                 arc > 3 && arc < 6.5
                                     ? "if they are radians, give /exchange/theta the attribute units = \"rad\""
                                     : "if the scan is one, correct its angles with --arc or --angle-step"));
  }
  if (stands_out && gap > 5) {
    notify(on_notice, fmt::format("the angles have a gap of {:.3g} degrees, which can leave streaks", gap));
  }
}

}  // namespace

void check_orbit(const Geometry& geometry, const NoticeCallback& on_notice) {
  double roll = 0;
  double tilt = 0;
  for (const View& view : geometry.views()) {
    roll = std::max(roll, elevation(view.column_step));
    tilt = std::max(tilt, elevation(view.column_step.cross(view.row_step)));
  }
  if (std::max(roll, tilt) > 10) {
    throw InputError(
        fmt::format("the detector has a roll of {:.3g} and a tilt of {:.3g} degrees, but fdk allows at most 10 of "
                    "each; rows must "
                    "run across the rotation axis, z; check --roll or the scan's vectors",
                    roll, tilt));
  }
  if (roll > 2.001) {
    notify(on_notice, fmt::format("the detector's roll is {:.3g} degrees; the filter follows its rows, so expect "
                                  "slight shading near surfaces that face along the axis",
                                  roll));
  }

  if (const double travel = helix_travel(geometry); travel > 0) {
    throw InputError(
        fmt::format("the source moves {:.4g} mm along the axis, as in a helix, but fdk needs a circle; reconstruct "
                    "it with iterate",
                    travel));
  }
}

std::vector<double> arcs_of_views(const Geometry& geometry, const NoticeCallback& on_notice) {
  const std::size_t count = geometry.views().size();
  std::vector<std::pair<double, std::size_t>> around(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Eigen::Vector3d& source = geometry.views()[i].source;
    around[i] = {std::atan2(source.x(), -source.y()), i};
  }
  std::ranges::sort(around);

  std::vector<double> arcs(count);
  double widest_gap = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const auto [angle, view] = around[i];
    const auto [next_angle, next_view] = around[(i + 1) % count];
    const double gap = next_angle - angle + (i + 1 == count ? kFullTurn : 0);
    arcs[view] += gap / 2;
    arcs[next_view] += gap / 2;
    widest_gap = std::max(widest_gap, gap);
  }
  check_gap(degrees(widest_gap), count, on_notice);
  return arcs;
}

}  // namespace ctrecon
