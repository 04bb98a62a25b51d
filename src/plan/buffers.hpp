#pragma once

#include "base/units.hpp"
#include "plan/device.hpp"
#include "plan/part.hpp"
#include "plan/storage.hpp"

namespace ctrecon {

/// A GPU's uploads and downloads pass through two rings of slots in pinned host memory.
inline constexpr Index kUploadSlots = 3;
inline constexpr Index kDownloadSlots = 2;
inline constexpr Index kMinSlotBytes = 64 * kKiB;
inline constexpr Index kMaxSlotBytes = 16 * kMiB;

/// The memory that one device may allocate, and the largest pinned slot that it may have on the host.
struct Budget {
  Device device;
  Index bytes = 0;
  Index slot_bytes = 0;
};

/// The dimensions of everything that a device holds while it works.
struct Buffers {
  /// A tile holds the output of one part.
  Index tile_values = 0;
  /// With 2 tiles, one is written out while the other is computed. There are none if the output is on this GPU.
  Index tiles = 0;
  /// The extent of one step's input along x, y and z, in the form in which the kernel reads it.
  Index width = 1;
  Index height = 1;
  Index layers = 1;
  Index slot_bytes = 0;
  /// The operation's number for the kernel that the buffers are laid out for.
  int kernel = 0;
  /// The amount of scratch space, in a unit that the operation defines.
  Index scratch = 1;
  /// This box of the input stays on the GPU once it is read, so that later parts need not read it again.
  Box resident{};
  /// The last steps of a part are held on the GPU and then added slab by slab, so that the first slabs are written
  /// while the last are computed. This is their number; see ending_slabs().
  Index held_steps = 0;
  /// True if all input lies in this GPU's piece of a spread array.
  bool reads_in_place = false;

  bool hold(const Part& part) const {
    return part.columns <= width && part.window_rows.size() <= height &&
           (part.in_place || (tiles > 0 && part.output.count() <= tile_values));
  }
  /// Returns whether these buffers can stand in for `planned` in a part that they hold.
  bool serve_as(const Buffers& planned) const {
    return kernel == planned.kernel && resident.count() >= planned.resident.count() &&
           held_steps >= planned.held_steps && reads_in_place == planned.reads_in_place;
  }
  /// Returns buffers that hold every part that these buffers or `other` hold.
  Buffers grown_to_hold(const Buffers& other) const;
};

/// The device memory that an operation needs besides the tiles.
struct InputBytes {
  Index total() const { return 2 * step + part_tables + working; }

  /// One step's input as it is read, or 0 if it is used in place. The executor allocates two, which take turns.
  Index step = 0;
  /// Tables that are uploaded anew for each part, such as the part's rows of the flat field.
  Index part_tables = 0;
  /// Everything else, such as textures and scratch space.
  Index working = 0;
  /// If the source has stages, these are the shape of the largest box that they compute at once, and the bytes of
  /// `working` that hold their result for one step.
  Shape staged{};
  Index staged_step = 0;
};

/// Large tiles save more time than long steps do, so the input should take at most a third of the budget.
inline bool leaves_room_for_tiles(const InputBytes& input, const Budget& budget) {
  return input.total() <= budget.bytes / 3;
}

/// Returns an upper bound on the memory of a layered CUDA array. CUDA does not document how it pads an array, so
/// this allows for blocks of up to 32 x 128 texels.
Index gpu_texture_bytes(const TextureExtent& extent, Index texel_bytes = kFloatBytes);

/// Returns whether the device can use the array where it lies, without a copy.
inline bool in_place(const Storage& storage, const Device& device) {
  return storage.gpu && storage.gpu == device.gpu;
}

}  // namespace ctrecon
