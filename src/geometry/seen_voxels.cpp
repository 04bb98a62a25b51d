#include "geometry/seen_voxels.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace ctrecon {

SeenVoxels::SeenVoxels(const Cylinder& cylinder, const std::vector<Plane>& planes, Range slices)
    : cylinder_(cylinder) {
  for (const auto& [a, b, c, d] : planes) {
    // A plane that runs along x is turned by a negligible angle, so that it too can be solved for x.
    const double divisor = std::max(std::abs(a), 1e-9 * (std::abs(b) + std::abs(c)));
    const double clearance =
        a * cylinder.center_x + b * cylinder.center_y + d - std::hypot(a / cylinder.scale_x, b / cylinder.scale_y);
    const Bound bound{b / divisor, c / divisor, d / divisor, clearance / divisor};
    if (bound.cuts(slices.begin) || bound.cuts(slices.end - 1)) (a < 0 ? right_ : left_).push_back(bound);
  }
  for (std::vector<Bound>* bounds : {&right_, &left_}) std::ranges::sort(*bounds, std::greater(), &Bound::per_y);
}

bool SeenVoxels::may_touch(const Box& voxels) const {
  const auto most = [](double factor, Range range) {
    return factor * static_cast<double>(factor > 0 ? range.end - 1 : range.begin);
  };
  const auto all_admit = [&](const std::vector<Bound>& bounds, Index least_x) {
    return std::ranges::all_of(bounds, [&](const Bound& bound) {
      return most(bound.per_y, voxels.y) + most(bound.per_z, voxels.z) + bound.offset >=
             static_cast<double>(least_x);
    });
  };
  return cylinder_.touches(voxels) && all_admit(right_, voxels.x.begin) && all_admit(left_, 1 - voxels.x.end);
}

std::vector<double> SeenVoxels::least_of(const std::vector<Bound>& bounds, Range ys, Index z) {
  // Within a slice each bound is a line in y. The lines come in the order of their slopes, so one pass with a stack
  // finds their lower envelope.
  struct Line {
    double slope;
    double intercept;
    double from;  ///< the y from which this line is the least
  };
  std::vector<Line> envelope;
  for (const Bound& bound : bounds) {
    if (!bound.cuts(z)) continue;
    Line line{bound.per_y, bound.per_z * static_cast<double>(z) + bound.offset, -HUGE_VAL};
    for (; !envelope.empty(); envelope.pop_back()) {
      const Line& last = envelope.back();
      const double above = line.intercept - last.intercept;
      line.from = last.slope > line.slope ? above / (last.slope - line.slope) : std::copysign(HUGE_VAL, above);
      if (line.from > last.from) break;
    }
    if (line.from < HUGE_VAL) envelope.push_back(line);
  }

  std::vector<double> least(ys.size(), HUGE_VAL);
  auto line = envelope.begin();
  for (Index i = 0; i < ys.size() && !envelope.empty(); ++i) {
    const auto y = static_cast<double>(ys.begin + i);
    while (line + 1 != envelope.end() && line[1].from <= y) ++line;
    least[i] = line->slope * y + line->intercept;
  }
  return least;
}

std::vector<Range> SeenVoxels::spans(const Box& voxels, Index z) const {
  const auto cuts = [z](const Bound& bound) { return bound.cuts(z); };
  if (std::ranges::none_of(right_, cuts) && std::ranges::none_of(left_, cuts)) return {};
  const std::vector<double> right = least_of(right_, voxels.y, z);
  const std::vector<double> left = least_of(left_, voxels.y, z);
  const auto clamped = [&](double x, Index least) {
    return static_cast<Index>(std::clamp(x, static_cast<double>(least), static_cast<double>(voxels.x.end)));
  };
  std::vector<Range> spans(voxels.y.size());
  for (std::size_t i = 0; i < spans.size(); ++i) {
    const Index begin = clamped(std::ceil(-left[i]), voxels.x.begin);
    spans[i] = {begin, clamped(right[i] + 1, begin)};
  }
  return spans;
}

void SeenVoxels::clear_beyond_planes(const Box& voxels, float* array, const Box& array_box) const {
  for (Index z = voxels.z.begin; z < voxels.z.end; ++z) {
    Index y = voxels.y.begin;
    for (const Range kept : spans(voxels, z)) {
      for (const Range x : {Range{voxels.x.begin, kept.begin}, Range{kept.end, voxels.x.end}})
        std::fill_n(array + array_box.offset(x.begin, y, z), x.size(), 0.0F);
      ++y;
    }
  }
}

}  // namespace ctrecon
