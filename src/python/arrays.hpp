#pragma once

#include <nanobind/ndarray.h>

#include "ctrecon/array.hpp"
#include "interpreter.hpp"

namespace ctrecon::python {

/// A reference to a caller's array, which keeps the array alive. `Value` is const unless the array is written.
template <class Value>
class Borrowed {
 public:
  /// Takes a NumPy array or a DLPack capsule, and converts nothing. Throws InputError unless the array is 3D,
  /// float32 and C-contiguous; `name` names the argument in the message.
  Borrowed(nb::handle exported, const char* name);

  auto view() const {
    using View = std::conditional_t<std::is_const_v<Value>, ConstArrayView, ArrayView>;
    return View{array_.data(), {array_.shape_ptr()[0], array_.shape_ptr()[1], array_.shape_ptr()[2]}, memory_};
  }

 private:
  nb::ndarray<Value, nb::c_contig> array_;
  Memory memory_ = Memory::host;
};

using InputArray = Borrowed<const float>;
using OutputArray = Borrowed<float>;

/// Returns a NumPy array that takes ownership of the values, without a copy.
nb::object to_numpy(Array values);

}  // namespace ctrecon::python
