#pragma once

// All 2D slices of a batch have the same geometry, so a weight is computed once and then used for up to 16 slices.
// The values are first interleaved, so that one load fetches the same voxel or pixel of four slices.

#include "geometry/block.hpp"
#include "geometry/voxel_span.hpp"

// This macro marks a loop of only two or three turns, which nvcc would make slower by unrolling it.
#ifdef __CUDA_ARCH__
#define CTRECON_KEEP_ROLLED _Pragma("unroll 1")
#else
#define CTRECON_KEEP_ROLLED
#endif

namespace ctrecon {

/// A function that sums over voxels or pixels takes either one quad or this many.
inline constexpr int kMostQuads = 4;

/// One voxel or pixel of four consecutive slices of a batch.
struct alignas(16) Quad {
  /// Takes element (i, j) of four slices of a block. The slices that the block lacks are 0.
  CTRECON_HOST_DEVICE static Quad of(const Block<const float>& block, int i, int j, int quad) {
    Quad result;
    CTRECON_UNROLL
    for (int lane = 0; lane < 4; ++lane)
      result.lanes[lane] = 4 * quad + lane < block.size[2] ? block.at(i, j, 4 * quad + lane) : 0;
    return result;
  }

  CTRECON_HOST_DEVICE void add(float factor, const Quad other) {
    CTRECON_UNROLL
    for (int lane = 0; lane < 4; ++lane) lanes[lane] += factor * other.lanes[lane];
  }

  float lanes[4];
};

/// Adds a group of quads, times a factor, to element (i, j) of those of its slices that the block has.
template <int kQuads>
CTRECON_HOST_DEVICE void add_quads(const Quad (&sums)[kQuads], float factor, const Block<float>& block, int i,
                                   int j, int group) {
  CTRECON_UNROLL
  for (int quad = 0; quad < kQuads; ++quad) {
    CTRECON_UNROLL
    for (int lane = 0; lane < 4; ++lane) {
      const int slice = 4 * (group * kQuads + quad) + lane;
      if (slice < block.size[2]) block.at(i, j, slice) += factor * sums[quad].lanes[lane];
    }
  }
}

/// Returns the first index that is greater than a position, kept within `begin` and `end`, which are not negative.
CTRECON_HOST_DEVICE int index_after(float position, int begin, int end) {
  return static_cast<int>(lesser(greater(position + 1, static_cast<float>(begin)), static_cast<float>(end)));
}

/// A brick of interleaved voxels, stored once for each main axis as [quad][along that axis][across it]. The rays of
/// neighbouring pixels therefore read neighbouring voxels in every view. Each line has zeros at both ends.
struct InterleavedVoxels {
  static constexpr int kPadding = 2;

  CTRECON_HOST_DEVICE int along(int axis) const { return axis == 0 ? size[0] : size[1]; }
  CTRECON_HOST_DEVICE int line(int axis) const { return along(1 - axis) + 2 * kPadding; }
  CTRECON_HOST_DEVICE Index plane(int axis) const { return Index{along(axis)} * line(axis); }
  /// Returns the offset of a quad's plane, in units of Quad.
  CTRECON_HOST_DEVICE Index offset(int axis, int quad) const {
    return Index{axis} * quads * plane(0) + quad * plane(axis);
  }

  Quad* values;
  int first[2];
  int size[2];
  int quads;
};

/// Fills the copy of one axis. It runs once for each (place in the padded line, line, quad).
struct InterleaveVoxels {
  CTRECON_HOST_DEVICE void operator()(int place, int line, int quad) const {
    const int j = place - InterleavedVoxels::kPadding;
    const int x = axis == 0 ? line : j;
    const int y = axis == 0 ? j : line;
    const bool is_kept = j >= 0 && j < output.along(1 - axis) &&
                         (kept == nullptr || kept[input.first[1] + y].contains(input.first[0] + x));
    output.values[output.offset(axis, quad) + Index{line} * output.line(axis) + place] =
        is_kept ? Quad::of(input, x, y, quad) : Quad{};
  }

  Block<const float> input;
  InterleavedVoxels output;
  int axis;
  /// The voxels that a mask keeps in each line of the slice, or null to keep all.
  const VoxelSpan* kept;
};

}  // namespace ctrecon
