#include "volumes/voxel_encoding.hpp"

#include <algorithm>

namespace ctrecon {

Index encode(const float* values, Index count, const VoxelWindow& window, VoxelType type, void* levels) {
  const double low = window.low;
  const double steps_per_unit = 1 / step_of(window, type);
  const auto highest = static_cast<double>(highest_level(type));
  return with_sample_type(sample_type_of(type), [&]<class Level>(Level /*zero*/) {
    auto* const stored = static_cast<Level*>(levels);
    // The count is a double so that the loop works in one type, which lets it be vectorized on every processor.
    double clipped = 0;
#pragma omp simd reduction(+ : clipped)
    for (Index i = 0; i < count; ++i) {
      const double level = (values[i] - low) * steps_per_unit + 0.5;
      clipped += level >= 0 && level < highest + 1 ? 0.0 : 1.0;
      const double raised = level > 0 ? level : 0;
      stored[i] = static_cast<Level>(static_cast<int>(raised < highest ? raised : highest));
    }
    return static_cast<Index>(clipped);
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
