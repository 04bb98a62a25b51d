#pragma once

#include <string>
#include <vector>

#include "corrections/normalization.hpp"
#include "fdk/extension.hpp"
#include "fdk/pixel.hpp"
#include "plan/job.hpp"

namespace ctrecon {

struct FdkOptions;

/// FDK as numbers that every back end applies:
///
///     volume(voxel) = sum over views of filtered(view, the pixel that the voxel falls on) / depth^2
///     filtered      = ramp along rows of (weight * extended line integral)
///
/// They depend on the whole scan and never on the split.
struct FdkTables {
  FdkTables() = default;
  /// Throws InputError for a scan that FDK cannot reconstruct.
  FdkTables(const Geometry& geometry, const Grid& grid, const FdkOptions& options);

  /// The caller fills in the source, the sink and whether there are flat images.
  Job job;
  Normalization normalization;
  std::vector<ViewWeights> weights;
  Redundancy redundancy;
  Extension extension;
  /// Weighting::name
  std::string weighting;
  /// Of the ramp filter: real, job.fft_length long, and divided by that length.
  std::vector<float> spectrum;
};

}  // namespace ctrecon
