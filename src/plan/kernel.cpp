#include "plan/kernel.hpp"

namespace ctrecon {
namespace {

/// A block's run costs the same however few of its slices are wanted, so thinner parts are faster without it.
Index least_slices_for_shared_memory(Precision precision) { return precision == Precision::fast ? 8 : 3; }

}  // namespace

const char* name_of(Kernel kernel) {
  switch (kernel) {
    case Kernel::quarter_turns: return "quarter-turn";
    case Kernel::shared_memory: return "shared-memory";
    case Kernel::plain: break;
  }
  return "plain";
}

Kernel fastest_kernel(const Job& job, const Device& device, const Shape& part) {
  if (!device.gpu || job.operation != Operation::fdk) return Kernel::plain;
  // Whole slices hold the images of all their voxels. A compressed source must be read in order.
  if (job.kernel_limit >= Kernel::quarter_turns && job.precision == Precision::fast &&
      job.regularity.quarter_turn != 0 && part[1] == job.volume.y.size() && part[2] == job.volume.x.size() &&
      !job.source.decoded_chunk) {
    return Kernel::quarter_turns;
  }
  if (job.kernel_limit >= Kernel::shared_memory && part[0] >= least_slices_for_shared_memory(job.precision) &&
      footprint_on(job, device)) {
    return Kernel::shared_memory;
  }
  return Kernel::plain;
}

double speed_up(Kernel kernel) {
  if (kernel == Kernel::quarter_turns) return 2.9;
  return kernel == Kernel::shared_memory ? 1.8 : 1;
}

std::optional<Footprint> footprint_on(const Job& job, const Device& device) {
  for (const std::optional<Footprint>& footprint : job.regularity.footprints) {
    if (!footprint) continue;
    // A longer run is not worth having only one block on each multiprocessor.
    const Index blocks = footprint->run == kBlockRuns.back() ? 1 : 2;
    if (blocks * (footprint_bytes(*footprint) + kViewTableBytes) <= device.shared_bytes) return footprint;
  }
  return std::nullopt;
}

}  // namespace ctrecon
