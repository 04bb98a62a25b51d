#pragma once

// The voxel-driven backprojection has three GPU kernels. This file says what each of them needs.

#include <optional>

#include "geometry/regularity.hpp"
#include "plan/operation.hpp"
#include "plan/shares.hpp"

namespace ctrecon {

/// The kernels are listed from the slowest to the fastest. The CPU has only one, which counts as plain.
enum class Kernel {
  plain,          ///< The texture holds one float for each pixel.
  shared_memory,  ///< It interpolates in shared memory, without the texture unit.
  quarter_turns,  ///< Four views that lie a quarter turn apart share a texel.
};

inline Kernel kernel_of(const Buffers& buffers) { return static_cast<Kernel>(buffers.kernel); }

/// The speeds are those of an H100. A trial corrects them for other cards; see speeds_for().
constexpr KernelTraits traits_of(Kernel kernel) {
  switch (kernel) {
    case Kernel::plain: return {.name = "plain"};
    case Kernel::shared_memory:
      return {.name = "shared-memory", .speed_up = 2.4, .slices_at_once = kBlockRuns.back()};
    case Kernel::quarter_turns:
      return {.name = "quarter-turn", .speed_up = 2.9, .views_per_layer = 4, .slices_at_once = kSlabGrain};
  }
  __builtin_unreachable();
}

constexpr const char* name_of(Kernel kernel) { return traits_of(kernel).name; }

/// One launch takes at most this many views, as their matrices must fit the 4 KB of a CUDA kernel's parameters.
inline constexpr Index kMaxLayers = 64;

/// The shared memory that a block of the shared-memory kernel takes besides its footprints.
inline constexpr Index kViewTableBytes = 5456;

/// Every kernel but the plain one reads packed views, with this many bytes for each texel or cell.
inline constexpr Index kPackedPixelBytes = 8;

/// A view that is to be packed has a record of this size, which tells the range of its values.
inline constexpr Index kPeakRangeBytes = 8;

/// Returns whether the shared-memory kernel steps along its runs in fixed point.
CTRECON_HOST_DEVICE constexpr bool walks_straight(Precision precision, DetectorTilt tilt) {
  return is_fast(precision) && tilt != DetectorTilt::tilted;
}

/// Returns the even number of cells that a row of a footprint takes in shared memory. The 16 banks of 8 bytes
/// repeat every 16 cells, and a row that long would put neighbouring rows in the same banks.
CTRECON_HOST_DEVICE constexpr int padded_columns(int columns) {
  constexpr int kBanks = 16;
  constexpr int kLeastShift = 4;
  const int even = (columns + 1) / 2 * 2;
  const int past_shift = (even + kLeastShift - 1) % kBanks;
  return past_shift < 2 * kLeastShift - 1 ? even + 2 * kLeastShift - 1 - past_shift : even;
}

/// Returns the footprint of the fastest run that fits the device's shared memory, or nothing if no run fits. Its
/// columns are padded.
std::optional<Footprint> footprint_on(const Regularity& regularity, Precision precision, const Device& device);

/// Returns the shared memory of one block's two footprints. One is loaded while the other is read.
constexpr Index footprint_bytes(const Footprint& footprint) {
  return 2 * kPackedPixelBytes * footprint.columns * footprint.rows;
}

/// The layout in which the shared-memory kernel keeps views of `width` x `height` pixels, counted in cells of
/// kPackedPixelBytes. Each view has one more column and row before its first, and is surrounded by zeros as far as
/// a footprint reaches.
struct CellLayout {
  CellLayout(const Footprint& footprint, Index width, Index height, Index views)
      : row_stride(round_up(width + 1 + footprint.columns, 2)),
        view_stride((height + 1 + footprint.rows) * row_stride),
        origin((footprint.rows + 1) * row_stride),
        count(origin + views * view_stride) {}

  Index row_stride;
  Index view_stride;
  Index origin;
  Index count;
};

}  // namespace ctrecon
