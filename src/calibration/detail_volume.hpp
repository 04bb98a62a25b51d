#pragma once

#include <vector>

#include "base/stop_token.hpp"
#include "corrections/corrected_source.hpp"
#include "ctrecon/geometry.hpp"

namespace ctrecon {

/// Lines along a scan's axis, on a square lattice within its field of view. They are coarsely spaced, and are
/// finely sampled along their length.
struct AxialLines {
  explicit AxialLines(const Geometry& geometry);

  /// A point of the axis, and the axis's unit vector.
  Eigen::Vector3d origin;
  Eigen::Vector3d up;
  /// The point of each line that is level with `origin`.
  std::vector<Eigen::Vector3d> feet;
  /// The number of slices, which span the detector's image on the axis, and their distance in mm.
  Index slices;
  double slice_height;
};

/// A scan's reconstruction on AxialLines. Its ramp filter is short, so the result shows edges and no true
/// attenuation. In return it needs no weights for a short scan or a half fan, and the cone and an overfilled
/// detector disturb it little.
struct DetailVolume {
  /// Returns the derivative along the axis at every `stride`-th slice. The derivative is the sum of the `width`
  /// slices from that one upward, less the sum of the `width` slices below it.
  DetailVolume differentiated(Index width, Index stride) const;

  Index slices = 0;
  /// The height of the volume's middle above AxialLines::origin, in mm.
  double middle = 0;
  /// A root mean square of `detail` below this value is rounding, and shows nothing.
  double faintest = 0;
  /// For each line, the slices that all views see.
  std::vector<Range> seen{};
  /// Both are [line, slice]. `noise` is the reconstruction in which every other view is negated, so it has the
  /// noise of `detail` without the object.
  std::vector<float> detail{};
  std::vector<float> noise{};
};

/// What all views have in common is the rings of the detector's own pattern, and any part of the object that is
/// round about the axis.
enum class MeanView { kept, removed };

/// Reconstructs a circular scan from a sample of its views, on the CPU. The result does not depend on the number of
/// threads.
DetailVolume detail_volume(const CorrectedSource& line_integrals, const Geometry& geometry, const AxialLines& lines,
                           MeanView mean, const StopToken& stop);

}  // namespace ctrecon
