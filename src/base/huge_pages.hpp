#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <new>

#include "ctrecon/array.hpp"

namespace ctrecon {

/// A large array whose pages the kernel allocates when they are first written, so that many threads share that
/// work. Huge pages make both the allocation and the release several times faster.
template <class Value>
class HugePageArray {
 public:
  /// `count` must be positive. Throws std::bad_alloc if the system refuses.
  explicit HugePageArray(Index count)
      : bytes_(count * sizeof(Value)),
        address_(::mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (address_ == MAP_FAILED) throw std::bad_alloc();
    ::madvise(address_, bytes_, MADV_HUGEPAGE);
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
