#pragma once

#include <memory>
#include <string>
#include <vector>

#include "corrections/normalization.hpp"
#include "fdk/extension.hpp"
#include "fdk/voxel_weights.hpp"
#include "geometry/regularity.hpp"
#include "geometry/seen_voxels.hpp"

namespace ctrecon {

struct FdkOptions;
class Stage;
struct Trajectory;

/// The method of Feldkamp, Davis and Kress (1984), as numbers that every back end applies:
///
///     volume(voxel) = sum over views of filtered(view, the pixel that the voxel falls on) / depth^2
///     filtered      = ramp along rows of (weight * extended line integral)
///
/// The published method assumes an ideal circle about z. Here each view has its own projection matrix and weights,
/// so the axis and the detector may lie anywhere. A helix and a stack of circles add weights that depend on the
/// voxel. The tables depend on the whole scan, and never on how the volume is split.
struct FdkTables {
  /// The weights that the views of one circle share.
  struct Circle {
    Redundancy redundancy{};
    VoxelWeights voxel_weights{};
  };

  FdkTables() = default;
  /// Throws InputError for a scan that FDK cannot reconstruct.
  FdkTables(const Geometry& geometry, const Grid& grid, const FdkOptions& options);

  const Circle& circle_of(Index view) const { return circles[circle_numbers.empty() ? 0 : circle_numbers[view]]; }

  /// These stages resample the scan onto the virtual detector that the other tables describe. There are none if the
  /// real detector's rows can be filtered.
  std::vector<std::shared_ptr<const Stage>> resampling;
  /// True for a helix and for a stack, in which each view sees only some of the slices.
  bool travels = false;
  Perspective perspective;
  Regularity regularity;
  /// The kernels compute only the voxels within the mask's cylinder. Those beyond its planes are cleared after a
  /// part's last step.
  SeenVoxels mask;

  Normalization normalization;
  /// This many more rows are read on either side of the filtered rows, so that bad pixels can be repaired.
  Index halo_rows = 0;
  std::vector<ViewWeights> weights;
  /// A stack has several circles, and the number of each view's circle. Any other scan has one, and no numbers.
  std::vector<Circle> circles{{}};
  std::vector<int> circle_numbers;
  /// For each view of a helix, its position as HelixWeights takes it.
  std::vector<float> turns;
  Extension extension;
  /// Describes the weights for the report; see Weighting::name.
  std::string weighting;

  /// False for the unmatched backprojector, whose rows are neither normalized, extended nor filtered, and get
  /// ViewWeights::unfiltered_weight.
  bool filters = true;
  /// With an offset detector, a filtered row reaches past the detector's short side.
  Range filtered_columns;
  Index fft_length = 0;
  /// The ramp filter's spectrum. It is real, has `fft_length` values, and is divided by that length.
  std::vector<float> spectrum;

 private:
  /// weigh_helix() and weigh_circles() set the weights, the mask and the resampling. They return the views that
  /// are filtered, in the axis's frame.
  Geometry weigh_helix(const Trajectory& trajectory, const Grid& grid, const FdkOptions& options);
  Geometry weigh_circles(const Trajectory& trajectory, const Grid& grid, const FdkOptions& options);
};

}  // namespace ctrecon
