#include "plan/shares.hpp"

#include <cmath>
#include <limits>
#include <numeric>

namespace ctrecon {
namespace {

/// Cuts a box in two so that the first holds about `fraction` of it.
std::pair<Box, Box> bisect(const Box& box, double fraction) {
  struct Cut {
    Range Box::*axis;
    Index grain;
  };
  constexpr double kGoodEnough = 1.02;
  std::pair<Box, Box> best;
  double least_overload = std::numeric_limits<double>::infinity();
  for (const auto [axis, grain] : {Cut{&Box::z, kSlabGrain}, {&Box::z, 1}, {&Box::y, 1}, {&Box::x, 1}}) {
    const Range range = box.*axis;
    const auto length = static_cast<double>(range.size());
    const Index first =
        std::min<Index>(std::llround(fraction * length / static_cast<double>(grain)) * grain, range.size());
    const double got = static_cast<double>(first) / length;
    const double overload = std::max(got / fraction, (1 - got) / (1 - fraction));
    if (overload < least_overload) {
      least_overload = overload;
      best = {box, box};
      (best.first.*axis).end = (best.second.*axis).begin = range.begin + first;
    }
    if (least_overload <= kGoodEnough) break;
  }
  return best;
}

}  // namespace

std::vector<Box> share_out(const Box& output, std::span<const double> weights) {
  if (weights.size() == 1 || output.count() == 0) return {weights.size(), output};
  const auto first = weights.first(weights.size() / 2);
  const double fraction = std::reduce(first.begin(), first.end()) / std::reduce(weights.begin(), weights.end());
  const auto [first_box, second_box] = bisect(output, std::clamp(fraction, 1e-12, 1 - 1e-12));
  std::vector<Box> boxes = share_out(first_box, first);
  for (const Box& box : share_out(second_box, weights.subspan(first.size()))) boxes.push_back(box);
  return boxes;
}

}  // namespace ctrecon
