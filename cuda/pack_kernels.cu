#include <cuda_fp16.h>

#include "base/precision.hpp"
#include "cell_walk.hpp"
#include "kernel_launch.hpp"
#include "packed_views.hpp"
#include "stretches.hpp"

namespace ctrecon::cuda {
namespace {

// In these kernels, blockIdx.x is a row and blockIdx.z is a view.

/// Returns the power of two whose square scales the view's peak for half precision.
__device__ __forceinline__ float root_scale(const FilteredRows& rows, int view) {
  return power_of_two(min((PeakRange::kScaledExponent - rows.peak_ranges[view].exponent()) >> 1, 56));
}

__device__ __forceinline__ bool is_first_of_view() {
  return blockIdx.x == 0 && blockIdx.y == 0 && threadIdx.x == 0;
}

template <Precision kPrecision>
__global__ void __launch_bounds__(kStretchThreads)
    pack_cells_kernel(const FilteredRows rows, const PackedCells cells) {
  const auto view = static_cast<int>(blockIdx.z);
  const int row = rows.first_row + static_cast<int>(blockIdx.x);
  const float root = root_scale(rows, view);
  if (is_first_of_view()) cells.root_scales[view] = root;
  const bool packed = !is_fast(kPrecision) || rows.peak_ranges[view].fits_halves();
  const auto pixel = [&](int x, int y) { return packed ? rows.pixel(view, x, y) * (root * root) : 0.0F; };
  for_each_in_stretch(cells.width, [&](int column) {
    const float corner = pixel(column - 1, row - 1);
    const float above = pixel(column - 1, row);
    Cell* const cell = cells.values + cells.index(column, row, view);
    if constexpr (is_fast(kPrecision)) {
      const float right = pixel(column, row - 1);
      const float per_row = above - corner;
      // Each coefficient makes up for the rounding of those before it, in the middle of the cell.
      const float middle = cells.corner + 0.5F;
      const auto rounded = [](float value) { return __half2float(__float2half_rn(value)); };
      const float twist = (pixel(column, row) - right) - per_row;
      const float d = rounded(twist);
      const float c = rounded(right - corner + 0.5F * twist - middle * d);
      const float b = rounded(per_row + 0.5F * twist - middle * d);
      const float a = 0.5F * (above + right) + 0.25F * twist - middle * (b + c + middle * d);
      *reinterpret_cast<uint2*>(cell) = as_words(__floats2half2_rn(a, b), __floats2half2_rn(c, d));
    } else {
      *reinterpret_cast<FloatCell*>(cell) = FloatCell::between(corner, above);
    }
  });
}

__global__ void __launch_bounds__(kStretchThreads)
    pack_quarters_kernel(const FilteredRows rows, const Channels channels, const PackedQuarters quarters) {
  const auto layer = static_cast<int>(blockIdx.z);
  const int row = rows.first_row + static_cast<int>(blockIdx.x);
  bool packed[4];
  float scales[4];
#pragma unroll
  for (int channel = 0; channel < 4; ++channel) {
    const int first = channels.first_views[channel];
    packed[channel] = first >= 0 && rows.peak_ranges[first + layer].fits_halves();
    const float root = packed[channel] ? root_scale(rows, first + layer) : 1;
    scales[channel] = root * root;
  }
  if (is_first_of_view()) quarters.scales[layer] = {1 / scales[0], 1 / scales[1], 1 / scales[2], 1 / scales[3]};
  for_each_in_stretch(rows.width, [&](int column) {
    const auto pixel = [&](int channel) {
      return packed[channel] ? rows.pixel(channels.first_views[channel] + layer, column, row) * scales[channel]
                             : 0.0F;
    };
    surf2DLayeredwrite(as_words(__floats2half2_rn(pixel(0), pixel(1)), __floats2half2_rn(pixel(2), pixel(3))),
                       quarters.surface, column * static_cast<int>(sizeof(uint2)), row, layer);
  });
}

auto cell_kernel_for(Precision precision) {
  switch (precision) {
    case Precision::fast: return pack_cells_kernel<Precision::fast>;
    case Precision::exact: return pack_cells_kernel<Precision::exact>;
  }
  __builtin_unreachable();
}

}  // namespace

void pack_cells(const FilteredRows& rows, int views, Precision precision, const PackedCells& cells,
                cudaStream_t stream) {
  launch_kernel("launching the packing", cell_kernel_for(precision),
                dim3(rows.end_row - rows.first_row + 1, ceil_div(cells.width, kStretch), views), kStretchThreads,
                stream, rows, cells);
}

void pack_quarters(const FilteredRows& rows, int layers, const Channels& channels, const PackedQuarters& quarters,
                   cudaStream_t stream) {
  launch_kernel("launching the packing", pack_quarters_kernel,
                dim3(rows.end_row - rows.first_row, ceil_div(rows.width, kStretch), layers), kStretchThreads,
                stream, rows, channels, quarters);
}

}  // namespace ctrecon::cuda
