#include "fdk/kernel.hpp"

namespace ctrecon {

std::optional<Footprint> footprint_on(const Regularity& regularity, const Device& device) {
  for (const std::optional<Footprint>& footprint : regularity.footprints) {
    if (!footprint) continue;
    // The longer run is used only if two blocks then still fit on each multiprocessor.
    const Index blocks = footprint->run == kBlockRuns.back() ? 1 : 2;
    if (blocks * (footprint_bytes(*footprint) + kViewTableBytes) <= device.shared_bytes) return footprint;
  }
  return std::nullopt;
}

}  // namespace ctrecon
