#include "geometry/coverage.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/box.hpp"
#include "base/units.hpp"
#include "geometry/beam.hpp"

namespace ctrecon {
namespace {

constexpr double kFullTurn = radians(360);

bool leaves_a_gap_open(const AngleDistribution& spread, const Fan& fan) {
  // Opposite views fill a gap only as far as both sides of the detector reach. With an off-center detector,
  // bridging the gap therefore keeps more of the field of view, and a wider gap is bridged.
  const bool centered = fan.wide - fan.narrow < fan.pixel;
  return spread.is_hole(spread.widest_gap, centered ? 2.5 : 4) &&
         spread.widest_gap > radians(centered ? kNoticeableGap : kWidestBridgedGap);
}

/// Returns the views of the longest arc that has no gap too wide to bridge, in the order of their angles.
std::vector<std::size_t> longest_stretch(const AngleDistribution& spread) {
  std::vector<std::size_t> order(spread.offsets.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t view) { return spread.offsets[view]; });
  const auto between = [&](Index from, Index to) {
    return spread.offsets[order[to]] - spread.offsets[order[from]];
  };
  Range longest{0, 1};
  for (Index first = 0, i = 1; i < std::ssize(order); ++i) {
    if (between(i - 1, i) > radians(kWidestBridgedGap) && spread.is_hole(between(i - 1, i), 4)) first = i;
    if (between(first, i) >= between(longest.begin, longest.end - 1)) longest = {first, i + 1};
  }
  return {order.begin() + longest.begin, order.begin() + longest.end};
}

}  // namespace

std::vector<double> angles_of(const Geometry& geometry) {
  const double toward_source = is_parallel(geometry.beam()) ? -1 : 1;
  std::vector<double> angles;
  for (const View& view : geometry.views()) {
    angles.push_back(std::atan2(toward_source * view.source.x(), -toward_source * view.source.y()));
  }
  return angles;
}

AngleDistribution::AngleDistribution(const std::vector<double>& angles)
    : offsets(angles.size()), closed_arcs(angles.size()) {
  const std::size_t count = angles.size();
  std::vector<std::pair<double, std::size_t>> sorted;
  sorted.reserve(count);
  for (const double angle : angles) sorted.emplace_back(std::remainder(angle, kFullTurn), sorted.size());
  std::ranges::sort(sorted);
  std::vector<double> gaps(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto [next_angle, next] = sorted[(i + 1) % count];
    gaps[i] = next_angle - sorted[i].first + (i + 1 == count ? kFullTurn : 0);
    closed_arcs[sorted[i].second] += gaps[i] / 2;
    closed_arcs[next] += gaps[i] / 2;
  }
  const std::size_t last = std::ranges::max_element(gaps) - gaps.begin();
  const std::size_t first = (last + 1) % count;
  for (std::size_t i = 0; i < count; ++i) {
    offsets[sorted[i].second] = sorted[i].first - sorted[first].first + (i < first ? kFullTurn : 0);
  }

  std::ranges::sort(gaps);
  widest_gap = gaps.back();
  second_gap = count > 1 ? gaps[count - 2] : 0;
  double passed = 0;
  for (std::size_t i = 0; i + 1 < count && 2 * passed < kFullTurn - widest_gap; ++i)
    passed += typical_gap = gaps[i];
  open_arcs = closed_arcs;
  for (const std::size_t end : {first, last}) open_arcs[sorted[end].second] -= (widest_gap - typical_gap) / 2;
}

bool AngleDistribution::is_hole(double gap, double factor) const {
  return gap > factor * typical_gap || gap >= radians(135);
}

Coverage::Coverage(const Geometry& geometry) : fan(geometry), angles(angles_of(geometry)), spread(angles) {
  is_short = leaves_a_gap_open(spread, fan);
  if (!is_short || is_parallel(geometry.beam())) return;
  const std::vector<std::size_t> stretch = longest_stretch(spread);
  const double length = spread.offsets[stretch.back()] - spread.offsets[stretch.front()] + spread.typical_gap;
  if (stretch.size() == angles.size() || length < radians(kLeastArc)) return;

  std::vector<double> kept(stretch.size());
  std::ranges::transform(stretch, kept.begin(), [&](std::size_t view) { return angles[view]; });
  spread = AngleDistribution(kept);
  stray_views = std::ssize(angles) - std::ssize(stretch);
  // The new spread lists only the kept views, so its lists are expanded to all views again.
  for (const auto& [values, value_for_strays] :
       {std::pair{&spread.offsets, length / 2}, {&spread.open_arcs, 0}, {&spread.closed_arcs, 0}}) {
    std::vector<double> for_all_views(angles.size(), value_for_strays);
    for (std::size_t i = 0; i < stretch.size(); ++i) for_all_views[stretch[i]] = (*values)[i];
    *values = std::move(for_all_views);
  }
}

double Coverage::arc() const { return kFullTurn - (is_short ? spread.widest_gap - spread.typical_gap : 0); }

}  // namespace ctrecon
