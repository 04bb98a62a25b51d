#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <memory>
#include <new>

#include "base/box.hpp"
#include "base/units.hpp"

namespace ctrecon::cpu {

struct FreeAlignedFloats {
  static constexpr std::align_val_t kCacheLine{64};
  void operator()(float* values) const { ::operator delete[](values, kCacheLine); }
};

using AlignedFloats = std::unique_ptr<float[], FreeAlignedFloats>;

/// Allocates floats that start on a cache line, and leaves them uninitialized. It asks for huge pages where whole
/// ones fit, because their first use and their release take a fraction of the time.
inline AlignedFloats aligned_floats(Index count) {
  AlignedFloats values(new (FreeAlignedFloats::kCacheLine) float[count]);
  constexpr Index kHugePage = 2 * kMiB;
  const auto to_first_page = static_cast<Index>(-reinterpret_cast<std::uintptr_t>(values.get()) % kHugePage);
  const Index pages = (count * Index{sizeof(float)} - to_first_page) / kHugePage;
  if (pages > 0)
    ::madvise(reinterpret_cast<std::byte*>(values.get()) + to_first_page, pages * kHugePage, MADV_HUGEPAGE);
  return values;
}

}  // namespace ctrecon::cpu
