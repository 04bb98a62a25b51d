#include "ctrecon/array.hpp"

#include <fmt/core.h>

#include "base/box.hpp"
#include "ctrecon/errors.hpp"

namespace ctrecon {

ConstArrayView ConstArrayView::slab(Index first, Index count) const {
  if (first < 0 || count < 1 || count > shape[0] - first) {
    throw InputError(
        fmt::format("a slab of {} from index {} does not lie within an array of {}", count, first, shape[0]));
  }
  return {data + first * shape[1] * shape[2], {count, shape[1], shape[2]}, memory};
}

ArrayView ArrayView::slab(Index first, Index count) const {
  const ConstArrayView part = ConstArrayView(*this).slab(first, count);
  return {data + (part.data - data), part.shape, memory};
}

Array::Array(const Shape& shape) : shape_(shape) {
  check_shape(shape, "the array");
  values_.resize(whole(shape).count());
}

}  // namespace ctrecon
