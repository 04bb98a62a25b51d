#pragma once

#include "plan/device.hpp"
#include "plan/job.hpp"

namespace ctrecon {

/// Shared memory that a block takes besides its footprints.
inline constexpr Index kViewTableBytes = 4160;

/// What filtered views take for each pixel, once they are packed for a kernel other than the plain one.
inline constexpr Index kPackedPixelBytes = 8;

/// And what each view takes to say how large its values are.
inline constexpr Index kSpreadBytes = 8;

const char* name_of(Kernel kernel);

/// The fastest that the job and the device allow for parts of this size, whatever memory it takes.
Kernel fastest_kernel(const Job& job, const Device& device, const Shape& part);

/// About how many times as fast as the plain one.
double speed_up(Kernel kernel);

/// For the longest run that the device's shared memory allows.
std::optional<Footprint> footprint_on(const Job& job, const Device& device);

/// Of one block: two footprints, which take turns.
constexpr Index footprint_bytes(const Footprint& footprint) {
  return 2 * kPackedPixelBytes * footprint.columns * footprint.rows;
}

/// Where Kernel::shared_memory keeps views of `width` x `height` pixels, in cells of kPackedPixelBytes. A view has
/// one more column and row before its first, and zeros around it as far as a footprint reaches.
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
