#pragma once

#include "base/box.hpp"
#include "geometry/ray.hpp"

namespace ctrecon {

/// A box within a dense array, in the form that kernels take. It does not own the values. `first` is the box's
/// position in the whole volume or scan. Each member array is in the order x, y, z.
template <class Value>
struct Block {
  Block(Value* array, const Box& array_box, const Box& box)
      : values(array + array_box.offset(box)),
        stride{1, array_box.x.size(), array_box.x.size() * array_box.y.size()},
        first{static_cast<int>(box.x.begin), static_cast<int>(box.y.begin), static_cast<int>(box.z.begin)},
        size{static_cast<int>(box.x.size()), static_cast<int>(box.y.size()), static_cast<int>(box.z.size())} {}

  /// Returns this block with its axes reordered: `axis` comes first, and the other two follow in the order of
  /// across().
  Block along(int axis) const {
    Block turned = *this;
    for (int i = 0; i < 3; ++i) {
      const int from = i == 0 ? axis : across(axis, i - 1);
      turned.stride[i] = stride[from];
      turned.first[i] = first[from];
      turned.size[i] = size[from];
    }
    return turned;
  }

  /// Returns an element. The indices count from the box's first element.
  CTRECON_HOST_DEVICE Value& at(int i, int j, int k) const {
    return values[i * stride[0] + j * stride[1] + k * stride[2]];
  }

  Value* values;
  Index stride[3];
  int first[3];
  int size[3];
};

}  // namespace ctrecon
