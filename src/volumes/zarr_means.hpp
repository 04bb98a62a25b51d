#pragma once

// The step from one level of an OME-Zarr pyramid to the next.

#include "volumes/zarr_array.hpp"

namespace ctrecon {

/// Returns the voxels of the next level that a box gives. The box must start at even indices.
constexpr Box halved(const Box& box) {
  const auto half = [](Range range) { return Range{range.begin / 2, ceil_div(range.end, 2)}; };
  return {half(box.x), half(box.y), half(box.z)};
}

/// Returns the voxels of halved(chunk), from a dense array of a chunk of `array`. At the far edges of the `volume`
/// a voxel stands for a smaller block, and weighs accordingly less. Integers are rounded to the nearest level.
std::vector<std::byte> next_level_means(const Shape& volume, const ZarrArray& array, const Box& chunk,
                                        const void* voxels);

}  // namespace ctrecon
