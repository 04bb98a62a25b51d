#include "volumes/voxel_encoding.hpp"

#include <algorithm>

namespace ctrecon {

Index encode(const float* values, Index count, const VoxelWindow& window, VoxelType type, void* levels) {
  const double low = window.low;
  const double steps_per_unit = 1 / step_of(window, type);
  const auto highest = static_cast<double>(highest_level(type));
  return with_sample_type(sample_type_of(type), [&]<class Level>(Level /*zero*/) {
    auto* const stored = static_cast<Level*>(levels);
    Index clipped = 0;
    for (Index i = 0; i < count; ++i) {
      const double level = (values[i] - low) * steps_per_unit + 0.5;
      clipped += level >= 0 && level < highest + 1 ? 0 : 1;
      stored[i] = static_cast<Level>(level > 0 ? std::min(level, highest) : 0);
    }
    return clipped;
  });
}

void decode(const void* levels, Index count, const VoxelWindow& window, VoxelType type, float* values) {
  with_sample_type(sample_type_of(type), [&]<class Level>(Level /*zero*/) {
    const auto* const stored = static_cast<const Level*>(levels);
    std::transform(stored, stored + count, values, [low = window.low, step = step_of(window, type)](double level) {
      return static_cast<float>(low + level * step);
    });
  });
}

}  // namespace ctrecon
