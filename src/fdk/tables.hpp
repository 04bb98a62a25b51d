#pragma once

#include <string>
#include <vector>

#include "corrections/normalization.hpp"
#include "fdk/extension.hpp"
#include "fdk/pixel.hpp"
#include "geometry/regularity.hpp"
#include "geometry/seen_voxels.hpp"

namespace ctrecon {

struct FdkOptions;

/// The method of Feldkamp, Davis and Kress (1984), as numbers that every back end applies:
///
///     volume(voxel) = sum over views of filtered(view, the pixel that the voxel falls on) / depth^2
///     filtered      = ramp along rows of (weight * extended line integral)
///
/// The published method assumes an ideal circle. Here each view has its own projection matrix and weights, so the
/// orbit and the detector may deviate a little. The tables depend on the whole scan, and never on how the volume is
/// split.
struct FdkTables {
  FdkTables() = default;
  /// Throws InputError for a scan that FDK cannot reconstruct.
  FdkTables(const Geometry& geometry, const Grid& grid, const FdkOptions& options);

  Perspective perspective;
  Regularity regularity;
  /// The kernels compute only the voxels within the mask's cylinder. Those beyond its planes are cleared after a
  /// part's last step.
  SeenVoxels mask;

  Normalization normalization;
  /// This many more rows are read on either side of the filtered rows, so that bad pixels can be repaired.
  Index halo_rows = 0;
  std::vector<ViewWeights> weights;
  Redundancy redundancy;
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
};

}  // namespace ctrecon
