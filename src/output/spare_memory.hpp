#pragma once

#include <functional>
#include <optional>

#include "files/cache_warmer.hpp"
#include "output/held_voxels.hpp"
#include "output/pending_volume.hpp"
#include "output/warning_log.hpp"

namespace ctrecon {

/// Decides how an output saves time with spare host memory, and owns that memory. It either holds the voxels in
/// place of a slab file (HeldVoxels), or prepares the cache of the volume's file (CacheWarmer).
class SpareMemory {
 public:
  /// Unless `may_spend` is true, this object never holds or prepares anything.
  explicit SpareMemory(bool may_spend) : may_spend_(may_spend) {}

  /// Call it for a volume whose slab file is still empty. Decides how long the voxels wait in memory, and throws
  /// InputError unless the disk has room for the files. They take `bytes_with_slab`, or `bytes_alone` if the voxels
  /// stay in memory to the end.
  void plan_holding(PendingVolume& volume, const Shape& shape, Index bytes_with_slab, Index bytes_alone,
                    const WarningLog& log);
  /// Returns the sink that holds the voxels, or null if they must go straight to the slab file.
  Sink* hold(const Shape& shape, std::function<Sink&()> open_slab);
  /// Starts to prepare the cache of a volume that has just begun, if that pays. Call stop_warming() before the
  /// volume is committed or destroyed.
  void warm(PendingVolume& volume);
  void stop_warming() { warmer_.reset(); }

  /// Call it after the last voxels have been written. Returns them if all are still in memory. Otherwise it sends
  /// the rest to the slab file, and returns null.
  const HeldVoxels* finish_holding(const StopToken& stop);
  void free_voxels() { held_.reset(); }

 private:
  const bool may_spend_;
  /// If this is set, the voxels wait in memory in place of the slab file, until the job has run for this long.
  std::optional<double> seconds_to_hold_;
  std::optional<CacheWarmer> warmer_;
  std::optional<HeldVoxels> held_;
};

}  // namespace ctrecon
