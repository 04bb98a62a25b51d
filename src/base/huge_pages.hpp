#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>
#include <new>

#include "base/units.hpp"
#include "ctrecon/array.hpp"

namespace ctrecon {

/// Asks the kernel for huge pages wherever whole ones fit into this memory. They make both its first use and its
/// release several times faster.
inline void prefer_huge_pages(void* address, std::size_t bytes) {
  constexpr std::size_t kHugePage = 2 * kMiB;
  if (std::align(kHugePage, kHugePage, address, bytes) != nullptr)
    ::madvise(address, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
}

/// A large array whose pages the kernel allocates when they are first written, so that many threads share that
/// work. It has a mapping of its own, so its pages can go back to the system at any time.
template <class Value>
class HugePageArray {
 public:
  /// `count` must be positive. Throws std::bad_alloc if the system refuses.
  explicit HugePageArray(Index count)
      : bytes_(count * sizeof(Value)),
        address_(::mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (address_ == MAP_FAILED) throw std::bad_alloc();
    prefer_huge_pages(address_, bytes_);
  }
  HugePageArray(const HugePageArray&) = delete;
  HugePageArray& operator=(const HugePageArray&) = delete;
  ~HugePageArray() { ::munmap(address_, bytes_); }

  Value* get() const { return static_cast<Value*>(address_); }
  /// Gives the pages back to the system. The array stays usable, and then holds zeros.
  void release_pages() const { ::madvise(address_, bytes_, MADV_DONTNEED); }

 private:
  const std::size_t bytes_;
  void* const address_;
};

}  // namespace ctrecon
