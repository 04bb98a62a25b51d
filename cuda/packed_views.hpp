#pragma once

// The formats in which the faster kernels read filtered views. Each view is multiplied by its own power of two, so
// that half precision holds it whatever the data's unit. If a view's rows differ too much in magnitude for that,
// the view is packed as zeros and is backprojected from its floats.

#include <cuda_runtime_api.h>

#include <cmath>

#include "base/host_device.hpp"
#include "ctrecon/run.hpp"
#include "fdk/kernel.hpp"
#include "peak_range.hpp"

namespace ctrecon::cuda {

static_assert(sizeof(PeakRange) == kPeakRangeBytes);

/// Views that are filtered, but not yet packed.
struct FilteredRows {
  /// Returns 0 outside the rows in use.
  CTRECON_HOST_DEVICE float pixel(int view, int column, int row) const {
    const bool present = column >= 0 && column < width && row >= first_row && row < end_row;
    return present ? values[(Index{view} * height + row) * width + column] : 0;
  }

  const float* __restrict__ values;  ///< [view][row][column]
  /// Each view has a range, whose stretches are parts of a pair of rows.
  const PeakRange* peak_ranges;
  int width;
  int height;
  /// The rows that are in use.
  int first_row;
  int end_row;
};

/// All that interpolation needs between a pixel and its next neighbours. In exact precision a cell is a FloatCell.
/// In fast precision it is the four half-precision coefficients of the bilinear function (a + c s) + (b + d s) t,
/// in the order a, b, c, d. The first coordinate s and the second t count in pixels.
struct alignas(kPackedPixelBytes) Cell {
  unsigned words[2];
};

/// The straight line through a pixel's value and the value in the next row. The next column has a cell of its own.
struct alignas(Cell) FloatCell {
  CTRECON_HOST_DEVICE static FloatCell between(float pixel, float above) {
    return {fmaf(-kOrigin, above - pixel, pixel), above - pixel};
  }
  /// The argument runs from kOrigin at the pixel to kOrigin + 1 at the next row.
  CTRECON_HOST_DEVICE float at(float raised_fraction) const { return fmaf(slope, raised_fraction, intercept); }

  static constexpr float kOrigin = 128;

  float intercept;
  float slope;
};

/// Views that are packed in a CellLayout. Cell (1, 1) starts at pixel (0, 0).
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
  /// In a half-precision cell, both coordinates run from this value to one more.
  float corner;
};

/// Views that are packed into texels of four half-precision channels. Channel c holds the view that lies c quarter
/// turns past the view in channel 0, turning from x toward y.
struct PackedQuarters {
  cudaSurfaceObject_t surface;
  cudaTextureObject_t texture;
  float4* scales;  ///< for each layer, the factors that undo the scaling of its channels
};

/// Layer i takes its channel c from the view first_views[c] + i. A negative entry leaves that channel 0.
struct Channels {
  int first_views[4] = {0, -1, -1, -1};
};

/// Each enqueues one kernel.
void pack_cells(const FilteredRows& rows, int views, Precision precision, const PackedCells& cells,
                cudaStream_t stream);
void pack_quarters(const FilteredRows& rows, int layers, const Channels& channels, const PackedQuarters& quarters,
                   cudaStream_t stream);

}  // namespace ctrecon::cuda
