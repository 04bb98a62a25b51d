#pragma once

// Reconstructs a few slices from each power of a scan's line integrals.

#include <array>
#include <vector>

#include "base/box.hpp"
#include "base/stop_token.hpp"
#include "calibration/hardening_curve.hpp"
#include "corrections/reduction.hpp"

namespace ctrecon::hardening {

/// Both are indexed as (x, y).
using Image = Eigen::ArrayXXf;
using Flags = Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic>;

/// One slice, reconstructed from each of p, p^2, p^3 and p^4.
struct PowerSlice {
  /// Returns the slice of the line integrals that the curve has corrected.
  Image corrected_by(const Curve& curve) const;

  std::array<Image, kPowers> powers;
  /// The voxels in the field of view. All others are 0.
  Flags seen;
  /// The median gradient of the noise per voxel, as a share of the material's level. prepare_slice() sets it.
  float gradient_noise = 0;
};

struct PowerSlices {
  /// They lie at heights at which the detector shows an object, and shows all of it. There may be none.
  std::vector<PowerSlice> slices;
  /// True if the object overfills the detector in some rows.
  bool is_truncated = false;
  /// The least and the greatest line integral of a typical view. Noise makes the first negative.
  double shortest = 0;
  double longest = 0;
  /// The noise of the line integrals through the object, over the pixel's width and the root of the number of
  /// views. The noise of a slice is proportional to it, and has the same units.
  double noise = 0;
};

/// Throws InputError if FDK cannot reconstruct the scan.
PowerSlices reconstruct_powers(const ReducedScan& copy, const StopToken& stop);

}  // namespace ctrecon::hardening
