#include "output/spare_memory.hpp"

#include <cmath>
#include <limits>

#include "base/notice.hpp"
#include "ctrecon/errors.hpp"

namespace ctrecon {

void SpareMemory::plan_holding(PendingVolume& volume, const Shape& shape, Index bytes_with_slab, Index bytes_alone,
                               const WarningLog& log) {
  if (!may_spend_ || !HeldVoxels::pays_for(shape)) return volume.check_space(bytes_with_slab);
  try {
    volume.check_space(bytes_with_slab);
    seconds_to_hold_ = HeldVoxels::seconds_to_hold(shape);
  } catch (const InputError&) {
    volume.check_space(bytes_alone);
    seconds_to_hold_ = std::numeric_limits<double>::infinity();
    notify(log,
           "the disk has no room for the float32 values beside the volume, so they stay in memory, and an "
           "interrupted job will start anew");
  }
}

Sink* SpareMemory::hold(const Shape& shape, std::function<Sink&()> open_slab) {
  if (!seconds_to_hold_) return nullptr;
  try {
    return &held_.emplace(shape, std::move(open_slab), *seconds_to_hold_);
  } catch (const std::bad_alloc&) {
    // Without that memory, the values go to the slab file, unless the disk has no room for it.
    if (std::isinf(*seconds_to_hold_)) throw;
    return nullptr;
  }
}

void SpareMemory::warm(PendingVolume& volume) {
  // The progress is stored after the voxels, unless the volume is a folder, whose progress file is small.
  const PosixFile& file = volume.recorder().file().progress_file();
  if (may_spend_ && volume.recorder().found().empty() && CacheWarmer::pays_for(file)) warmer_.emplace(file);
}

const HeldVoxels* SpareMemory::finish_holding(const StopToken& stop) {
  if (!held_) return nullptr;
  held_->finish(stop);
  return held_->holds_all() ? &*held_ : nullptr;
}

}  // namespace ctrecon
