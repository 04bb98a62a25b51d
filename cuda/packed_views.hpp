#pragma once

// The forms in which the faster kernels take filtered views. Each view is multiplied by a power of two of its own,
// so that half precision holds it whatever the data's unit. A view whose rows differ too much for that is packed as
// zeros, and added from its floats.

#include <cuda_runtime_api.h>

#include <cmath>

#include "base/host_device.hpp"
#include "ctrecon/run.hpp"
#include "fdk/kernel.hpp"

namespace ctrecon::cuda {

/// How large a view's rows are. Each member holds the bits of a magnitude, which order as integers do, and starts
/// at 0.
struct Spread {
  /// Below 2^-14 a half loses precision. The peak is put above 2^11, and a row's typical value may be 8 times under
  /// its greatest.
  CTRECON_HOST_DEVICE bool fits_halves() const { return peak == 0 || peak - ~not_lowest_peak <= 22U << 23; }

  unsigned peak;
  unsigned not_lowest_peak;  ///< inverted; among the stretches of two rows that are not all 0
};
static_assert(sizeof(Spread) == kSpreadBytes);

/// Views between the filter and their packing.
struct FilteredRows {
  /// 0 outside the rows in use.
  CTRECON_HOST_DEVICE float pixel(int view, int column, int row) const {
    const bool present = column >= 0 && column < width && row >= first_row && row < end_row;
    return present ? values[(Index{view} * height + row) * width + column] : 0;
  }

  const float* __restrict__ values;  ///< [view][row][column]
  const Spread* spreads;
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

/// Layer i takes its channel c from the view first_views[c] + i, or is 0 there if that is negative.
struct Channels {
  int first_views[4] = {0, -1, -1, -1};
};

/// Each enqueues one kernel.
void pack_cells(const FilteredRows& rows, int views, Precision precision, const PackedCells& cells,
                cudaStream_t stream);
void pack_quarters(const FilteredRows& rows, int layers, const Channels& channels, const PackedQuarters& quarters,
                   cudaStream_t stream);

}  // namespace ctrecon::cuda
