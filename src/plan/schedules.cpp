#include "plan/schedules.hpp"

#include <cmath>

#include "plan/cost.hpp"
#include "plan/cuts.hpp"

namespace ctrecon {
namespace {

/// With this many slabs, a device that lags has work that others can take over.
constexpr Index kSlabsToShare = 4;
/// Allocating a tile takes about this long.
constexpr double kSecondsForASecondTile = 2e-3;

/// Returns the number of slabs that bounds the work lost to an interruption. A resumed run keeps only finished
/// slabs, so none should take much more than 15 s. Each slab may decode a compressed scan again, so such a scan
/// gets larger slabs.
Index slabs_to_keep(const Job& job, const Device& device, const Box& output) {
  if (!job.operation->resumable || job.sink.in_memory || job.sink.gpu) return 1;
  constexpr double kSlabUpdatesPerGpu = 2e13;
  constexpr double kSlabUpdatesPerThread = 2e10;
  const double updates =
      (device.gpu ? kSlabUpdatesPerGpu
                  : kSlabUpdatesPerThread * static_cast<double>(std::max<Index>(device.processors, 1))) *
      (job.source.decoded_chunk ? 8 : 1);
  return static_cast<Index>(std::clamp(job.updates(output) / updates, 1.0, 16.0));
}

/// Returns the numbers of slabs that are worth comparing. More slabs overlap more of the writing with the
/// computation, but rows that neighbouring slabs share are filtered once for each.
std::vector<Index> slab_counts(const Job& job, const Device& device, const Box& output, bool alone) {
  const Index least = slabs_to_keep(job, device, output);
  if (job.source.decoded_chunk || (alone && (!device.gpu || in_place(job.sink, device)))) return {least};
  if (!device.gpu) return {std::max(least, kSlabsToShare)};
  std::vector<Index> counts{least};
  for (const Index count : {2, 4, 8}) {
    if (count > least && (count <= kSlabsToShare || output.z.size() >= count * kRunLength)) counts.push_back(count);
  }
  return counts;
}

/// Returns how many of a single part's last steps must be held for its slabs to finish no faster than they can be
/// written.
Index steps_to_hold(const Job& job, const Tiling& tiling, const Cost& cost, double bandwidth) {
  constexpr double kLeastSecondsToHide = 2e-3;
  // A file is written during the computation of later slabs, but a compressed scan is not cut into slabs. Its job
  // holds only enough steps to keep up with the decoding, because their work cannot be cancelled once it has begun.
  constexpr double kMostSecondsForAFile = 0.15;
  double write_seconds = cost.write_bytes / (write_rate(job.sink) * bandwidth);
  if (!job.sink.in_memory)
    write_seconds = job.source.decoded_chunk ? std::min(write_seconds, kMostSecondsForAFile) : 0;
  if (tiling.count != 1 || write_seconds < kLeastSecondsToHide) return 0;
  // The first slab is a quarter of the part, so the writing overlaps the other three quarters of the held steps.
  const auto steps = static_cast<double>(job.operation->count_steps(tiling.buffers, tiling.parts[0].input));
  return static_cast<Index>(std::ceil(steps * std::min(write_seconds / (0.75 * cost.kernel_seconds), 0.5)));
}

}  // namespace

Tiling sketch(const Job& job, const Budget& budget, const Box& output, Cutting cutting) {
  cutting.sample = kSampleOfParts;
  return tile(job, budget, output, cutting);
}

Cutting choose_cutting(const Job& job, const Budget& budget, const Box& output, double bandwidth) {
  const Device& device = budget.device;
  const bool alone = bandwidth >= 1;
  const std::vector<Index> counts = slab_counts(job, device, output, alone);
  Cutting best{.slabs = counts.front()};
  if (!device.gpu || (counts.size() == 1 && in_place(job.source, device))) return best;

  double least_seconds = std::numeric_limits<double>::infinity();
  // Returns the tiling, and notes the cutting if it is the best so far.
  const auto consider = [&](const Cutting& cutting) {
    Tiling tiling = sketch(job, budget, output, cutting);
    const auto uses_the_resident_box = [&](const Part& part) {
      return part.input.empty() || takes_whole_rows_of(part, tiling.buffers.resident);
    };
    if (tiling.excess || (cutting.keeps_input && !std::ranges::all_of(tiling.parts, uses_the_resident_box)))
      return tiling;
    const Cost cost(job, device, tiling);
    double seconds = cost.seconds(bandwidth);
    // The estimate assumes a fast source and exact speeds. Reading less, and leaving work for others to take over,
    // are each worth a little time in case it is wrong.
    seconds += 0.1 * cost.read_seconds();
    if (!alone && std::max(cutting.slabs, tiling.count) < kSlabsToShare) seconds += std::max(0.02 * seconds, 5e-3);
    if (tiling.buffers.tiles > 1) seconds += kSecondsForASecondTile;
    if (seconds < least_seconds) {
      least_seconds = seconds;
      best = cutting;
    }
    return tiling;
  };
  for (const Index slabs : counts) {
    const Tiling streamed = consider({.slabs = slabs});
    if (streamed.excess) break;
    if (streamed.count > 1 && !in_place(job.source, device) && job.source.pieces.empty())
      consider({.slabs = slabs, .keeps_input = true});
    if (streamed.count == 1 && streamed.buffers.tiles > 0 && job.operation->can_hold_steps()) {
      const Index held = steps_to_hold(job, streamed, Cost(job, device, streamed), bandwidth);
      if (held > 0) consider({.slabs = slabs, .held_steps = held});
    }
    const bool may_wait_for_reads = !in_place(job.source, device) && streamed.buffers.tiles > 1;
    if (streamed.limit == Limit::memory && may_wait_for_reads) consider({.slabs = slabs, .has_one_tile = true});
    // If the memory already forces many parts, asking for a few more changes nothing.
    if (streamed.count > counts.back()) break;
  }
  return best;
}

}  // namespace ctrecon
