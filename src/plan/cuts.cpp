#include "plan/cuts.hpp"

namespace ctrecon {

std::vector<Range> cut_evenly(Range range, Index longest) {
  longest = std::min(longest, range.size());
  const Index even = ceil_div(range.size(), ceil_div(range.size(), longest));
  return cut(range, std::min(round_up(even, kRunLength), longest));
}

bool shorten(Index& side, Index floor) {
  if (side <= floor) return false;
  const Index shorter = side * 85 / 100;
  side = std::max(floor, shorter >= kRunLength ? shorter / kRunLength * kRunLength : shorter);
  return true;
}

}  // namespace ctrecon
