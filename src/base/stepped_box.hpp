#pragma once

#include "base/box.hpp"

namespace ctrecon {

/// Every `step`-th element of a box along each axis, from its first element on. These elements are its samples.
struct SteppedBox {
  /// Resolves a caller's ranges against an array. Throws InputError if one is empty or reaches outside the array,
  /// or if the step is below 1. `axes` names x, y and z in the message.
  static SteppedBox within(const std::array<IndexRange, 3>& ranges, Index step, const Shape& array,
                           const std::array<const char*, 3>& axes);

  /// Returns the shape of the array of samples.
  Shape shape() const {
    return {ceil_div(box.z.size(), step), ceil_div(box.y.size(), step), ceil_div(box.x.size(), step)};
  }
  /// Returns the stepped box that has only some samples. `samples` is a box of the array of samples.
  SteppedBox part(const Box& samples) const;
  /// Returns one box for each z that has samples, or with a step of 1 the box itself.
  std::vector<Box> boxes_to_read() const;
  /// Copies the samples that lie in `block`, from a dense array of that block into the array of all samples.
  void pick(const Box& block, const float* values, Array& samples) const;

  Box box;
  Index step = 1;
};

}  // namespace ctrecon
