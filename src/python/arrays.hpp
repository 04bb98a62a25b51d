#pragma once

#include <nanobind/ndarray.h>

#include "ctrecon/array.hpp"
#include "interpreter.hpp"

namespace ctrecon::python {

/// A caller's array, which stays alive for as long as this does. `Value` is const unless the array is written.
template <class Value>
class Borrowed {
 public:
  /// Takes a NumPy array or a DLPack capsule. It converts nothing, and throws InputError with the argument's `name`
  /// for whatever is not dense float32.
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

/// A NumPy array that takes over the values.
nb::object to_numpy(Array values);

}  // namespace ctrecon::python
