#pragma once

// The forms in which the faster kernels take filtered views. Each view is multiplied by a power of two of its own,
// so that half precision holds it whatever the data's unit.

#include <cuda_runtime_api.h>

#include <array>
#include <cmath>

#include "base/host_device.hpp"
#include "ctrecon/run.hpp"
#include "plan/kernel.hpp"

namespace ctrecon::cuda {

/// Views between the filter and their packing.
struct FilteredRows {
  float* values;    ///< [view][row][column]
  unsigned* peaks;  ///< the bits of each view's greatest magnitude
  int width;
  int height;
  /// The rows that are in use.
  int first_row;
  int end_row;
};

/// What interpolation needs between a pixel and those after it. In exact precision it is a FloatCell. In fast
/// precision it is four halves: the pixel, the step to the next row, and the steps from those two to the next
/// column's.
struct alignas(kPackedPixelBytes) Cell {
  unsigned words[2];
};

/// The line through a pixel and the one in the next row. The next column has a cell of its own.
struct alignas(Cell) FloatCell {
  CTRECON_HOST_DEVICE static FloatCell between(float pixel, float above) {
    return {fmaf(-kOrigin, above - pixel, pixel), above - pixel};
  }
  /// From kOrigin at the pixel to kOrigin + 1 at the next.
  CTRECON_HOST_DEVICE float at(float raised_fraction) const { return fmaf(slope, raised_fraction, intercept); }

  static constexpr float kOrigin = 128;

  float intercept;
  float slope;
};

/// In a CellLayout. Cell (1, 1) starts at pixel (0, 0).
struct PackedCells {
  CTRECON_HOST_DEVICE int index(int column, int row, int view) const {
    return view * view_stride + row * row_stride + column;
  }

  Cell* values;  ///< cell (0, 0) of view 0, on a multiple of 16 bytes
  int width;
  int height;
  int row_stride;
  int view_stride;
  float* root_scales;  ///< the square root of what each view was multiplied by
};

/// Texels of four halves. Channel c holds the view that lies c quarter turns, from x toward y, past that of channel
/// 0.
struct PackedQuarters {
  cudaSurfaceObject_t surface;
  cudaTextureObject_t texture;
  float4* scales;  ///< for each layer, what turns its channels back into filtered values
};

/// Each enqueues one kernel.
void pack_cells(const FilteredRows& rows, int views, Precision precision, const PackedCells& cells,
                cudaStream_t stream);
/// Layer i takes its channel c from the view first_views[c] + i, or is 0 there if that is negative.
void pack_quarters(const FilteredRows& rows, int layers, const std::array<int, 4>& first_views,
                   const PackedQuarters& quarters, cudaStream_t stream);

}  // namespace ctrecon::cuda
