#include "output/held_voxels.hpp"

#include <cmath>

#include "base/host_limits.hpp"
#include "base/tasks.hpp"
#include "base/units.hpp"
#include "output/slabs.hpp"
#include "volumes/volume_writer.hpp"

namespace ctrecon {

bool HeldVoxels::pays_for(const Shape& shape) {
  if (address_space_is_limited()) return false;
  const Index bytes = whole(shape).count() * kFloatBytes;
  const Index memory = host_memory_bytes();
  // By default a job may take half of the memory, and its other buffers need some of that.
  return bytes >= 256 * kMiB && bytes <= std::clamp(available_memory_bytes() / 2, memory / 8, memory / 3);
}

double HeldVoxels::seconds_to_hold(const Shape& shape) {
  // Writing the slab file and reading it twice takes about half a second for each GiB.
  constexpr double kSecondsPerGiB = 2.5;
  return std::max(10.0, kSecondsPerGiB * static_cast<double>(whole(shape).count() * kFloatBytes) / kGiB);
}

bool HeldVoxels::host_is_short_of_memory() { return available_memory_bytes() < host_memory_bytes() / 16; }

HeldVoxels::HeldVoxels(const Shape& shape, std::function<Sink&()> open_slab, double seconds,
                       bool (*is_short_of_memory)())
    : all_(whole(shape)),
      open_slab_(std::move(open_slab)),
      seconds_(seconds),
      is_short_of_memory_(is_short_of_memory),
      values_(all_.count()),
      sample_(shape) {}

void HeldVoxels::write(const Box& box, const float* values) {
  if (may_hold(box.count())) {
    copy_region(box, kFloatBytes, values, box, values_.get(), all_);
    sample_.add(box, values);
    const std::lock_guard lock(mutex_);
    // Another thread may have opened the slab during the copy.
    if (slab_ == nullptr) {
      std::ranges::copy(contiguous_pieces(box, 16 * kChunkVoxels), std::back_inserter(held_));
      return;
    }
  }
  slab().write(box, values);
  constexpr double kSecondsPerWrite = 0.1;
  for (const Stopwatch spilling; spill_one_box() && spilling.seconds() < kSecondsPerWrite;) {
  }
}

void HeldVoxels::finish(const StopToken& stop) {
  while (!holds_all() && spill_one_box()) stop.throw_if_requested("stopped before the output was on the disk");
}

void HeldVoxels::write_to(Sink& sink, Range slices, Index layer_slices, bool is_one_file,
                          const StopToken& stop) const {
  if (layer_slices == 1) {
    const auto write_chunk = [&](const Box& box) { sink.write(box, values_.get() + all_.offset(box)); };
    // Threads that write next to each other in one file would wait for the same huge pages.
    return for_each_chunk(shape_of(all_), slices, stop, /*host_memory=*/0, write_chunk, is_one_file ? 32 : 1);
  }
  // A block is one of OME-Zarr's chunks, which can then be compressed at once. A task is one row of blocks.
  constexpr Index kChunkSide = 128;
  const std::vector<Range> layers = cut(slices, layer_slices);
  const std::vector<Range> bands = cut(all_.y, kChunkSide);
  const Index tasks = std::ssize(layers) * std::ssize(bands);
  run_tasks(tasks, tasks, stop.as_progress_callback(), [&](Index task) {
    std::vector<float> block;
    for (const Range x : cut(all_.x, kChunkSide)) {
      const Box box{x, bands[task % bands.size()], layers[task / bands.size()]};
      block.resize(box.count());
      copy_region(box, kFloatBytes, values_.get(), all_, block.data(), box);
      sink.write(box, block.data());
    }
  });
}

bool HeldVoxels::may_hold(Index voxels) {
  if (std::isinf(seconds_)) return true;
  // Asking the kernel takes as long as copying about a MiB, so it is done only for every 64th of the volume.
  const Index between_checks = ceil_div(all_.count(), 64);
  const Index before = offered_voxels_.fetch_add(voxels);
  if ((before + voxels) / between_checks > before / between_checks && is_short_of_memory_())
    was_short_of_memory_ = true;
  return !was_short_of_memory_ && stopwatch_.seconds() < seconds_;
}

Sink& HeldVoxels::slab() {
  const std::lock_guard lock(mutex_);
  if (slab_ == nullptr) slab_ = &open_slab_();
  return *slab_;
}

bool HeldVoxels::spill_one_box() {
  const std::lock_guard lock(mutex_);
  if (held_.empty()) return false;
  const Box box = held_.back();
  held_.pop_back();
  std::vector<float> dense(box.count());
  copy_region(box, kFloatBytes, values_.get(), all_, dense.data(), box);
  slab_->write(box, dense.data());
  // The pages are released but stay mapped, because a thread may still be copying a box into them.
  if (held_.empty()) values_.release_pages();
  return true;
}

}  // namespace ctrecon
