#pragma once

#include "base/units.hpp"
#include "plan/kernel.hpp"

namespace ctrecon {

/// Views in one launch: their matrices must fit the 4 KB of a kernel's parameters.
inline constexpr Index kMaxLayers = 64;
/// The same for the matched adjoints.
inline constexpr Index kMaxAdjointViews = 32;
/// Voxels along z that a kernel updates together. Thinner parts work, but more slowly.
inline constexpr Index kRunLength = 16;

/// A GPU's ring in pinned host memory.
inline constexpr Index kUploadSlots = 3;
inline constexpr Index kDownloadSlots = 2;
inline constexpr Index kMinSlotBytes = 64 * kKiB;
inline constexpr Index kMaxSlotBytes = 16 * kMiB;

/// Zeros that the CPU keeps around each filtered view, so that no vector load needs a bounds check.
inline constexpr Index kCpuPadColumns = 3;
inline constexpr Index kCpuPadRows = 2 * kRunLength;
inline constexpr Index kCpuTailFloats = 512;
/// Rows in one of the CPU's transforms: a real and an imaginary one in each lane of a vector.
inline constexpr Index kCpuTransformRows = 8;

/// The CPU kernel addresses the filtered views with 32-bit vector lanes.
inline constexpr Index kMaxCpuTextureBytes = std::numeric_limits<std::int32_t>::max() * kFloatBytes;

/// Floats from one of the CPU's columns to the next, in whole cache lines.
constexpr Index cpu_column_stride(Index height) { return round_up(height + kCpuPadRows, kRunLength); }

/// What 32-bit indices reach. The shared-memory kernel forms some past its last cell.
inline Index most_texture_bytes(const Device& device, Kernel kernel) {
  if (!device.gpu) return kMaxCpuTextureBytes;
  return kernel == Kernel::shared_memory ? std::numeric_limits<std::int32_t>::max() / 2 * kPackedPixelBytes
                                         : kUnlimited;
}

/// What one device may allocate.
struct Budget {
  Device device;
  Index bytes = 0;
  Index slot_bytes = 0;
};

/// The sizes of all that a device holds while it works.
struct Buffers {
  Index tile_values = 0;
  /// 2 lets one be written out while the other is computed; 0 if the output is on this GPU already.
  Index tiles = 0;
  /// The filtered views: columns, rows, layers. If the job traces rays: the largest step, along x, y and z.
  Index width = 1;
  Index height = 1;
  Index layers = 1;
  /// Transforms that run at once. Each filters two rows, or on the CPU kCpuTransformRows.
  Index transforms = 1;
  Index slot_bytes = 0;
  Kernel kernel = Kernel::plain;

  Index views_per_step() const { return kernel == Kernel::quarter_turns ? 4 * layers : layers; }
  bool hold(const Part& part) const {
    return (tiles == 0 || part.output.count() <= tile_values) && part.columns <= width &&
           part.rows.size() <= height;
  }
  /// They hold whatever either does.
  Buffers grown_to_hold(const Buffers& other) const;
  /// The width, height and layers of the texture that holds a step of voxels as slices along `axis`.
  TextureExtent slices_along(int axis) const;
};

Index cpu_texture_floats(const Buffers& buffers);

/// In bytes. The plan adds them up and the back ends allocate them, so that the two cannot drift apart.
struct Allocations {
  Allocations(const Job& job, const Device& device, const Buffers& buffers);

  Index input() const {
    return 2 * raw_input + flats + row_counts + unpacked + spreads + scales + texture + rays + transforms +
           fft_workspace + spectrum;
  }
  Index total() const { return input() + tiles; }

  Index raw_input = 0;  ///< each of two
  Index flats = 0;
  Index row_counts = 0;
  Index unpacked = 0;  ///< filtered views that wait to be packed
  Index spreads = 0;   ///< of those
  Index scales = 0;    ///< of the packed views
  Index texture = 0;   ///< or what a kernel reads in place of one
  Index rays = 0;
  Index transforms = 0;
  Index fft_workspace = 0;
  Index spectrum = 0;
  Index tiles = 0;
};

/// Whether the device can use the array where it is.
inline bool in_place(const Storage& storage, const Device& device) {
  return storage.gpu && storage.gpu == device.gpu;
}

}  // namespace ctrecon
