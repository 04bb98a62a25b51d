#include "output/held_voxels.hpp"

#include <sys/mman.h>

#include "base/host_limits.hpp"
#include "base/units.hpp"
#include "volumes/volume_writer.hpp"

namespace ctrecon {
namespace {

/// Maps memory whose pages the kernel allocates when they are first written, so that many threads share that work.
/// Huge pages make both the allocation and the release several times faster.
float* map_floats(Index bytes) {
  void* const address = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) throw std::bad_alloc();
  ::madvise(address, bytes, MADV_HUGEPAGE);
  return static_cast<float*>(address);
}

}  // namespace

void HeldVoxels::Unmap::operator()(float* values) const { ::munmap(values, bytes); }

bool HeldVoxels::pays_for(const Shape& shape) {
  const Index bytes = whole(shape).count() * kFloatBytes;
  return bytes >= 256 * kMiB && bytes <= host_memory_bytes() / 8;
}

HeldVoxels::HeldVoxels(const Shape& shape, std::function<Sink&()> open_slab, double seconds)
    : all_(whole(shape)),
      open_slab_(std::move(open_slab)),
      seconds_(seconds),
      values_(map_floats(all_.count() * kFloatBytes), {all_.count() * kFloatBytes}),
      sample_(shape) {}

void HeldVoxels::write(const Box& box, const float* values) {
  if (stopwatch_.seconds() < seconds_) {
    copy_region(box, kFloatBytes, values, box, values_.get(), all_);
    sample_.add(box, values);
    const std::lock_guard lock(mutex_);
    // Another thread may have spilled the held boxes during the copy.
    if (slab_ == nullptr) return held_.push_back(box);
  }
  spill().write(box, values);
}

Sink& HeldVoxels::spill() {
  const std::lock_guard lock(mutex_);
  if (slab_ != nullptr) return *slab_;
  slab_ = &open_slab_();
  std::vector<float> dense;
  for (const Box& box : held_) {
    for (const Box& piece : contiguous_pieces(box, 16 * kChunkVoxels)) {
      dense.resize(piece.count());
      copy_region(piece, kFloatBytes, values_.get(), all_, dense.data(), piece);
      slab_->write(piece, dense.data());
    }
  }
  // The pages are released but stay mapped, because a thread may still be copying a box into them.
  ::madvise(values_.get(), values_.get_deleter().bytes, MADV_DONTNEED);
  return *slab_;
}

}  // namespace ctrecon
