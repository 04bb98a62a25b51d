#pragma once

#include "cpu/filtered_views.hpp"
#include "fdk/view_batch.hpp"

namespace ctrecon::cpu {

/// A thread takes at most this many lines along y at a time.
inline constexpr Index kBlockLines = 16;

/// Adds the views to the voxels, with float32 bilinear interpolation and the widest SIMD that this CPU has.
void backproject(const FilteredViews& filtered, const KernelViews& views, const KernelVoxels& voxels, int threads);

}  // namespace ctrecon::cpu
