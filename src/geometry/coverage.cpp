#include "geometry/coverage.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/units.hpp"

namespace ctrecon {
namespace {

constexpr double kFullTurn = radians(360);

std::vector<double> angles_of(const Geometry& geometry) {
  const double toward_source = geometry.beam() == Beam::cone ? 1 : -1;
  std::vector<double> angles;
  for (const View& view : geometry.views()) {
    angles.push_back(std::atan2(toward_source * view.source.x(), -toward_source * view.source.y()));
  }
  return angles;
}

bool leaves_a_gap_open(const Spread& spread, const Fan& fan) {
  // The opposite views can fill a gap only where both sides of the detector reach, so a half fan bridges more.
  const bool half_fan = fan.narrow < 0.8 * fan.wide;
  return spread.stands_out(spread.widest_gap, half_fan ? 4 : 2.5) && spread.widest_gap > radians(half_fan ? 20 : 5);
}

}  // namespace

Spread::Spread(const std::vector<double>& angles) : offsets(angles.size()), closed_arcs(angles.size()) {
  const std::size_t count = angles.size();
  std::vector<std::pair<double, std::size_t>> around;
  for (const double angle : angles) around.emplace_back(std::remainder(angle, kFullTurn), around.size());
  std::ranges::sort(around);
  std::vector<double> gaps(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto [next_angle, next] = around[(i + 1) % count];
    gaps[i] = next_angle - around[i].first + (i + 1 == count ? kFullTurn : 0);
    closed_arcs[around[i].second] += gaps[i] / 2;
    closed_arcs[next] += gaps[i] / 2;
  }
  const std::size_t last = std::ranges::max_element(gaps) - gaps.begin();
  const std::size_t first = (last + 1) % count;
  for (std::size_t i = 0; i < count; ++i) {
    offsets[around[i].second] = around[i].first - around[first].first + (i < first ? kFullTurn : 0);
  }

  std::ranges::sort(gaps);
  widest_gap = gaps.back();
  second_gap = count > 1 ? gaps[count - 2] : 0;
  double passed = 0;
  for (std::size_t i = 0; i + 1 < count && 2 * passed < kFullTurn - widest_gap; ++i)
    passed += typical_gap = gaps[i];
  open_arcs = closed_arcs;
  for (const std::size_t end : {first, last}) open_arcs[around[end].second] -= (widest_gap - typical_gap) / 2;
}

bool Spread::stands_out(double gap, double factor) const {
  return gap > factor * typical_gap || gap >= radians(135);
}

Coverage::Coverage(const Geometry& geometry)
    : fan(geometry), angles(angles_of(geometry)), spread(angles), is_short(leaves_a_gap_open(spread, fan)) {}

double Coverage::arc() const { return kFullTurn - (is_short ? spread.widest_gap - spread.typical_gap : 0); }

}  // namespace ctrecon
