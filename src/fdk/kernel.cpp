#include "fdk/kernel.hpp"

namespace ctrecon {

std::optional<Footprint> footprint_on(const Regularity& regularity, Precision precision, const Device& device) {
  std::optional<Footprint> fastest;
  for (std::optional<Footprint> footprint : regularity.footprints) {
    if (!footprint) continue;
    footprint->columns = padded_columns(footprint->columns);
    // The longer run is used only if two blocks then still fit on each multiprocessor.
    const Index blocks = footprint->run == kBlockRuns.back() ? 1 : 2;
    if (blocks * (footprint_bytes(*footprint) + kViewTableBytes) > device.shared_bytes) continue;
    // A shorter run that is straight is faster than a longer one that is not.
    if (!fastest || footprint->tilt_in(precision) < fastest->tilt_in(precision)) fastest = footprint;
  }
  return fastest;
}

}  // namespace ctrecon
