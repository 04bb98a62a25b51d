#pragma once

// In fast precision, a GPU can project the interpolated model from shared memory. A block of threads then follows a
// bundle of rays from neighbouring views, columns and rows, which cross each slice within a small patch of voxels.
// This file says when that is possible, and faster than the texture unit.

#include "geometry/tracing.hpp"

namespace ctrecon {

inline constexpr int kBundleViews = 16;
inline constexpr int kBundleColumns = 16;
inline constexpr int kBundleRows = 32;

/// One launch takes up to this many views. They lie in a table on the GPU, which takes kBundleTableBytes.
inline constexpr Index kMostBundledViews = 512;
inline constexpr Index kBundleTableBytes = 65 << 10;

/// A multiprocessor needs this much shared memory for two bundles, so that one computes while the other waits.
inline constexpr Index kLeastBundleSharedBytes = 92 << 10;

/// Returns whether a brick of voxels is large enough that most rays of a bundle meet it.
bool suits_bundles(const Shape& brick);

/// Returns whether the pixels are enough to fill whole bundles, and to keep the multiprocessors busy with them.
bool fills_bundles(const Box& pixels, Index processors);

/// Returns whether the rays of a scan lie close enough together, and whether those of a detector column cross each
/// slice at even steps. The answer does not depend on how the projection is split.
bool forms_bundles(const Tracing& tracing, const Box& scan, const Box& volume);

}  // namespace ctrecon
