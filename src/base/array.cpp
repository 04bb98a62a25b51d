#include "ctrecon/array.hpp"

#include "base/box.hpp"

namespace ctrecon {

Array::Array(const Shape& shape) : shape_(shape) {
  check_shape(shape, "the array");
  values_.resize(whole(shape).count());
}

}  // namespace ctrecon
