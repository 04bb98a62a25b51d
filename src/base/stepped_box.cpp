#include "base/stepped_box.hpp"

#include <fmt/core.h>

#include "ctrecon/errors.hpp"

namespace ctrecon {

SteppedBox SteppedBox::within(const std::array<IndexRange, 3>& ranges, Index step, const Shape& array,
                              const std::array<const char*, 3>& axes) {
  if (step < 1) throw InputError(fmt::format("the step is {}, but must be 1 or more", step));
  const auto along = [&](int axis) {
    return ctrecon::within(ranges[axis], array[2 - axis], fmt::format("the range of {}", axes[axis]));
  };
  return {{along(0), along(1), along(2)}, std::min(step, kMaxSide)};
}

SteppedBox SteppedBox::part(const Box& samples) const {
  const auto along = [&](Range all, Range own) {
    return Range{all.begin + own.begin * step, all.begin + (own.end - 1) * step + 1};
  };
  return {{along(box.x, samples.x), along(box.y, samples.y), along(box.z, samples.z)}, step};
}

std::vector<Box> SteppedBox::boxes_to_read() const {
  if (step == 1) return {box};
  std::vector<Box> boxes;
  for (Index z = box.z.begin; z < box.z.end; z += step) boxes.push_back({box.x, box.y, {z, z + 1}});
  return boxes;
}

void SteppedBox::pick(const Box& block, const float* values, Array& samples) const {
  const Box common = intersection(block, box);
  if (common.empty()) return;
  const auto samples_in = [&](Range part, Range all) {
    return Range{ceil_div(part.begin - all.begin, step), ceil_div(part.end - all.begin, step)};
  };
  const Box own{samples_in(common.x, box.x), samples_in(common.y, box.y), samples_in(common.z, box.z)};
  for (Index z = own.z.begin; z < own.z.end; ++z) {
    for (Index y = own.y.begin; y < own.y.end; ++y) {
      const Index line = block.offset(box.x.begin, box.y.begin + y * step, box.z.begin + z * step);
      for (Index x = own.x.begin; x < own.x.end; ++x) samples(z, y, x) = values[line + x * step];
    }
  }
}

}  // namespace ctrecon
