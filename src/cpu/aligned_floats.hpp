#pragma once

#include <memory>
#include <new>

#include "base/box.hpp"
#include "base/huge_pages.hpp"

namespace ctrecon::cpu {

struct FreeAlignedFloats {
  static constexpr std::align_val_t kCacheLine{64};
  void operator()(float* values) const { ::operator delete[](values, kCacheLine); }
};

using AlignedFloats = std::unique_ptr<float[], FreeAlignedFloats>;

/// Allocates floats that start on a cache line, and leaves them uninitialized. Unlike a HugePageArray, the floats
/// come from the heap, so a small buffer costs no system call and AddressSanitizer checks its bounds.
inline AlignedFloats aligned_floats(Index count) {
  AlignedFloats values(new (FreeAlignedFloats::kCacheLine) float[count]);
  prefer_huge_pages(values.get(), count * sizeof(float));
  return values;
}

}  // namespace ctrecon::cpu
