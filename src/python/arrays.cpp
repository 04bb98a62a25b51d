#include "arrays.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <string>

#include "ctrecon/errors.hpp"

namespace ctrecon::python {
namespace {

std::string text_of(const std::vector<Index>& shape) {
  std::string text;
  for (const Index side : shape) text += (text.empty() ? "" : ", ") + std::to_string(side);
  return "(" + text + ")";
}

}  // namespace

template <class Value>
Borrowed<Value>::Borrowed(nb::handle exported, const char* name) {
  take(exported, name);
  if (array_.ndim() != 3) {
    throw InputError(
        std::string(name) + " has " + std::to_string(array_.ndim()) +
        " dimensions, but must have 3: (z, y, x) for a volume, and (view, row, column) for projections");
  }
  std::copy_n(array_.shape_ptr(), 3, shape_.begin());
}

template <class Value>
Borrowed<Value> Borrowed<Value>::reshaped(nb::handle wrapper, const char* name) {
  Borrowed borrowed;
  borrowed.take(wrapper.attr("exported"), name);
  const std::vector<Index> shape(borrowed.array_.shape_ptr(), borrowed.array_.shape_ptr() + borrowed.array_.ndim());
  if (const auto expected = nb::cast<std::vector<Index>>(wrapper.attr("expected")); shape != expected) {
    throw InputError(std::string(name) + " has the shape " + text_of(shape) + ", but must have " +
                     text_of(expected) + ", as its last axes are " + nb::str(wrapper.attr("axes")).c_str());
  }
  borrowed.shape_ = nb::cast<Shape>(wrapper.attr("shape"));
  return borrowed;
}

template <class Value>
void Borrowed<Value>::take(nb::handle exported, const char* name) {
  const auto refuse = [name](const std::string& why) { throw InputError(std::string(name) + " " + why); };
  if (!nb::try_cast(exported, array_, /*convert=*/false) ||
      reinterpret_cast<std::uintptr_t>(array_.data()) % alignof(float) != 0) {
    refuse(std::is_const_v<Value> ? "must be float32 and C-contiguous; convert it first"
                                  : "is written in place, so it must be float32, C-contiguous and writable");
  }
  switch (array_.device_type()) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value: break;
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value: memory_ = Memory::gpu; break;
    default: refuse("is neither in host memory nor on a CUDA device; move it to one of them");
  }
}

template class Borrowed<const float>;
template class Borrowed<float>;

nb::object to_numpy(Array values) {
  const auto extent = [shape = values.shape()](int axis) { return static_cast<std::size_t>(shape[axis]); };
  auto owned = std::make_unique<Array>(std::move(values));
  const nb::capsule owner(owned.get(), [](void* array) noexcept { delete static_cast<Array*>(array); });
  return nb::ndarray<nb::numpy, float>(owned.release()->data(), {extent(0), extent(1), extent(2)}, owner).cast();
}

}  // namespace ctrecon::python
