#include "arrays.hpp"

#include <memory>
#include <string>

#include "ctrecon/errors.hpp"

namespace ctrecon::python {

template <class Value>
Borrowed<Value>::Borrowed(nb::handle exported, const char* name) {
  const auto refuse = [name](const std::string& why) { throw InputError(std::string(name) + " " + why); };
  if (!nb::try_cast(exported, array_, /*convert=*/false) ||
      reinterpret_cast<std::uintptr_t>(array_.data()) % alignof(float) != 0) {
    refuse(std::is_const_v<Value> ? "must be float32 and C-contiguous; convert it first"
                                  : "is written in place, so it must be float32, C-contiguous and writable");
  }
  if (array_.ndim() != 3) {
    refuse("has " + std::to_string(array_.ndim()) +
           " dimensions, but must have 3: (z, y, x) for a volume, and (view, row, column) for projections");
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
