#pragma once

#include <vector>

#include "ctrecon/array.hpp"

namespace ctrecon {

/// Returns the greatest attenuation in a smoothed volume of the field of view. It leaves out the voxels next to the
/// rotation axis, where one faulty pixel can draw a spike.
double peak_attenuation(const Array& smoothed);

/// Returns the attenuation of the main material among the voxels below `limit`: half of their mass lies in denser
/// voxels. Noise and streaks in air add no mass, as they have both signs. Returns 0 if those voxels have no mass.
double bulk_attenuation(const Array& smoothed, double limit);

/// The attenuations of air and of the materials that fill much of a volume. Each is a peak of its histogram.
class MaterialLevels {
 public:
  MaterialLevels(const Array& smoothed, double bulk, double limit);

  /// Returns the level that a value lies near, which removes noise and streaks. The result rises evenly between two
  /// levels, so that an edge keeps its position within a voxel. Values far above the highest level, such as those
  /// of bone, stay as they are.
  float flattened(float value) const;

 private:
  struct Knot {
    float from;
    float to;
  };

  std::vector<Knot> knots_;
};

}  // namespace ctrecon
