#pragma once

#include <span>

#include "fdk/view_sums.hpp"

namespace ctrecon::cpu {

/// Some voxels and their values, with each coordinate in an array of its own so that the loops over them vectorize.
struct SampleRun {
  static constexpr int kMostSamples = 1024;

  void add(const ViewSums::Voxel& voxel, float value) {
    x[count] = voxel.x;
    y[count] = voxel.y;
    z[count] = voxel.z;
    values[count++] = value;
  }

  int count = 0;
  alignas(64) float x[kMostSamples];
  alignas(64) float y[kMostSamples];
  alignas(64) float z[kMostSamples];
  alignas(64) float values[kMostSamples];
};

/// See Backend::sum_views.
void sum_views(const ViewSums& sums, std::span<const SummedView> views, float* values, int threads);

/// Applies the transpose of one view's backprojection: it adds the run's values to that view's whole filtered
/// frame.
void spread_samples(const ViewSums& sums, const SampleRun& run, const SummedView& view, float* pixels);

}  // namespace ctrecon::cpu
