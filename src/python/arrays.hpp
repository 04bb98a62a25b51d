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

  /// Takes an array of any number of dimensions, which the package has wrapped in its class Reshaped. Throws
  /// InputError unless the array has the shape that the wrapper expects.
  static Borrowed reshaped(nb::handle wrapper, const char* name);

  auto view() const {
    using View = std::conditional_t<std::is_const_v<Value>, ConstArrayView, ArrayView>;
    return View{array_.data(), shape_, memory_};
  }

 private:
  Borrowed() = default;
  void take(nb::handle exported, const char* name);

  nb::ndarray<Value, nb::c_contig> array_;
  Shape shape_{};
  Memory memory_ = Memory::host;
};

using InputArray = Borrowed<const float>;
using OutputArray = Borrowed<float>;

/// Returns a NumPy array that takes ownership of the values, without a copy.
nb::object to_numpy(Array values);

}  // namespace ctrecon::python
