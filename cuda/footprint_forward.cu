// The footprint projector. A block keeps the running sums of a brick of voxels in shared memory for all views of a
// launch, and each warp projects it into one view at a time, with its lanes along the detector's rows. The warp
// sorts the brick's columns of voxels by the detector column in which their shadows begin. It can then keep the
// sums of three neighbouring detector columns in registers, and writes each column once.

#include <algorithm>
#include <climits>

#include "footprint_kernels.hpp"
#include "kernel_launch.hpp"
#include "running_sums.hpp"

namespace ctrecon::cuda {
namespace {

constexpr int kPeakLines = 8;

/// A block searches a square of kPeakSlabVoxels voxels in every gridDim.z-th slice. The bits of a magnitude are
/// ordered as the magnitudes are, with NaN above infinity.
__global__ void __launch_bounds__(kPeakSlabVoxels* kPeakLines)
    peaks_kernel(const Block<const float> voxels, int* peaks) {
  const int x = static_cast<int>(blockIdx.x * kPeakSlabVoxels + threadIdx.x);
  int peak = 0;
  for (int z = blockIdx.z; z < voxels.size[2] && x < voxels.size[0]; z += gridDim.z) {
#pragma unroll
    for (int line = 0; line < kPeakSlabVoxels; line += kPeakLines) {
      const int y = static_cast<int>(blockIdx.y * kPeakSlabVoxels + threadIdx.y) + line;
      if (y < voxels.size[1]) peak = max(peak, __float_as_int(voxels.at(x, y, z)) & INT_MAX);
    }
  }
  for (int distance = 16; distance > 0; distance /= 2)
    peak = max(peak, __shfl_xor_sync(kWholeWarp, peak, distance));
  if (threadIdx.x > 0) return;
  for (int* const slab : {peaks + blockIdx.x, peaks + gridDim.x + blockIdx.y}) atomicMax(slab, peak);
}

/// A ray's length is at most the sum of its lengths along x and y, and it meets at most a slab's peak in each slab.
__global__ void scale_kernel(float* peaks, int slabs_along_x, int slabs_along_y, float voxel_sides) {
  // This margin covers the difference between the shadows and true lengths.
  constexpr double kMargin = 2;
  double sum = 0;
  for (int i = 1; i <= slabs_along_x + slabs_along_y; ++i) sum += peaks[i];
  const double bound = sum * kPeakSlabVoxels * kMargin * voxel_sides;
  // A power of two scales every value without rounding.
  peaks[0] = isfinite(bound) ? ldexpf(1, min(max(30 - ilogb(fmax(bound, 1e-300)), -126), 126)) : NAN;
}

constexpr int kBrickWidth = 16;
constexpr int kBrickDepth = 8;
constexpr int kBrickColumns = kBrickWidth * kBrickDepth;
constexpr int kColumnsPerLane = kBrickColumns / 32;
/// The 32 lanes hold the edges of this many rows. A warp takes up to kMostRowGroups such groups at once.
constexpr int kGroupRows = 31;
constexpr int kMostRowGroups = 5;
constexpr int kMostSlices = (kMostRowGroups - 1) * kGroupRows;
constexpr int kMostWarps = 32;
/// Blocks that run at the same time take a patch of this many bricks, whose shadows stay in the L2 cache.
constexpr int kPatchWidth = 8;
constexpr int kPatchDepth = 16;

/// A warp's sorted list of the brick's columns of voxels.
struct Visits {
  /// x, y and z are the weights in three detector columns. The edge of a row lies at the position
  /// t = row * w + offset in the running sums.
  float4 weights[kBrickColumns];
  /// x holds the bits of that offset, and y the biased_address() of the running sums.
  uint2 tables[kBrickColumns];
};

/// An odd stride spreads the columns over the banks.
__host__ __device__ int table_stride(int slices) { return (slices + 1) | 1; }

__device__ __forceinline__ int warp_min(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(kWholeWarp, value);
#else
  for (int distance = 16; distance > 0; distance /= 2)
    value = min(value, __shfl_xor_sync(kWholeWarp, value, distance));
  return value;
#endif
}

__device__ __forceinline__ int warp_max(int value) { return -warp_min(-value); }

/// Adds atomically to global memory. The compiler would branch around atomicAdd(), which takes twice as long.
__device__ __forceinline__ void add_if(bool is_wanted, int* sum, int value) {
  asm volatile("{ .reg .pred wanted; setp.ne.s32 wanted, %0, 0; @wanted red.global.add.s32 [%1], %2; }" ::"r"(
                   int{is_wanted}),
               "l"(__cvta_generic_to_global(sum)), "r"(value));
}

/// What one warp works on.
struct Sweep {
  const ColumnLayout& layout;
  const Visits& visits;
  /// The sums of the view.
  int* sums;
  float slices;
  /// The visits cover `columns` detector columns from `first_column` on. Lane i holds the number of visits whose
  /// shadows begin in the first i + 1 of them.
  int first_column;
  int columns;
  int visits_so_far;
};

/// Adds the listed visits to kGroups groups of rows.
template <int kGroups>
__device__ __forceinline__ void add_visits(const Sweep& sweep, int first_row, int end_row) {
  const int lane = threadIdx.x % 32;
  float rows[kGroups];
#pragma unroll
  for (int group = 0; group < kGroups; ++group)
    rows[group] = static_cast<float>(sweep.layout.first_row + first_row + group * kGroupRows + lane);
  const int rows_left = lane < kGroupRows ? end_row - first_row - lane : 0;
  int* pixels = sweep.sums + sweep.layout.offset(sweep.first_column, 0) + first_row + lane;
  const int columns = min(sweep.columns + 2, sweep.layout.columns - sweep.first_column);
  float sums[3][kGroups] = {};
  for (int column = 0, visit = 0; column < columns; ++column, pixels += sweep.layout.column_stride) {
    const int end = __shfl_sync(kWholeWarp, sweep.visits_so_far, min(column, sweep.columns - 1));
#pragma unroll 2
    for (; visit < end; ++visit) {
      const float4 weights = sweep.visits.weights[visit];
      const uint2 table = sweep.visits.tables[visit];
#pragma unroll
      for (int group = 0; group < kGroups; ++group) {
        const float t = __saturatef(fmaf(rows[group], weights.w, __uint_as_float(table.x)));
        const float sum = sum_at(*shared_line(table.y, biased_index(t, sweep.slices)), t);
        sums[0][group] = fmaf(weights.x, sum, sums[0][group]);
        sums[1][group] = fmaf(weights.y, sum, sums[1][group]);
        sums[2][group] = fmaf(weights.z, sum, sums[2][group]);
      }
    }
#pragma unroll
    for (int group = 0; group < kGroups; ++group) {
      const int value = __float2int_rn(__shfl_down_sync(kWholeWarp, sums[0][group], 1) - sums[0][group]);
      add_if(group * kGroupRows < rows_left && value != 0, pixels + group * kGroupRows, value);
      sums[0][group] = sums[1][group];
      sums[1][group] = sums[2][group];
      sums[2][group] = 0;
    }
  }
}

__device__ __forceinline__ void add_visits_to_rows(const Sweep& sweep, int first_row, int end_row) {
  while (first_row < end_row) {
    const int left = (end_row - first_row + kGroupRows - 1) / kGroupRows;
    const int groups = left <= kMostRowGroups ? left : min((left + 1) / 2, kMostRowGroups);
    switch (groups) {
      case 1: add_visits<1>(sweep, first_row, end_row); break;
      case 2: add_visits<2>(sweep, first_row, end_row); break;
      case 3: add_visits<3>(sweep, first_row, end_row); break;
      case 4: add_visits<4>(sweep, first_row, end_row); break;
      default: add_visits<kMostRowGroups>(sweep, first_row, end_row); break;
    }
    first_row += groups * kGroupRows;
  }
}

/// The brick of a block. `first` is the index of its first voxel in the whole volume.
struct Brick {
  const float2* tables;
  int first[3];
  int size[3];
};

/// Projects the brick into one view. One round serves three detector columns of each shadow, and there are as many
/// rounds as the widest shadow needs. A sweep of a round takes up to 32 of the columns in which shadows begin.
__device__ __forceinline__ void add_view(const FootprintBatch& batch, int index, const Brick& brick, Visits& visits,
                                         int* sums) {
  constexpr int kNowhere = INT_MAX;
  const FootprintView& view = batch.views[index];
  const ColumnLayout& layout = batch.layout;
  const int lane = threadIdx.x % 32;
  const auto slices = static_cast<float>(brick.size[2]);
  const float per_slice = reciprocal(slices);
  const auto first_column = static_cast<float>(layout.first_column);
  for (int skipped = 0, swept = 0; skipped != kNowhere;) {
    int starts[kColumnsPerLane];
    float4 weights[kColumnsPerLane];
    float offsets[kColumnsPerLane];
    int least_start = kNowhere;
    int last_start = 0;
    int widest = 0;
    int first_row = layout.rows;
    int end_row = 0;
#pragma unroll
    for (int k = 0; k < kColumnsPerLane; ++k) {
      const int i = lane % kBrickWidth;
      const int j = (32 * k + lane) / kBrickWidth;
      const float x = batch.center_of(brick.first[0] + i, 0);
      const float y = batch.center_of(brick.first[1] + j, 1);
      const VoxelShadow shadow = view.shadow_at(x, y);
      const float step = view.rows_per_voxel(shadow.magnification);
      const float height = view.height_of(brick.first[2], x, y);
      const float lowest = fmaf(height, step, -static_cast<float>(layout.first_row));
      const float highest = fmaf(slices, step, lowest);
      const int bottom = floor_within(fminf(lowest, highest), 0, layout.rows);
      const int top = floor_within(fmaxf(lowest, highest) + 1, 0, layout.rows);
      const int left = floor_within(shadow.left() - first_column, 0, layout.columns);
      const int width = floor_within(shadow.right() - first_column + 1, 0, layout.columns) - left;
      const bool casts = i < brick.size[0] && j < brick.size[1] && shadow.magnification > 0 && bottom < top;
      starts[k] = casts && skipped < width && left + skipped >= swept ? left + skipped : kNowhere;
      if (casts) widest = max(widest, width);
      if (starts[k] != kNowhere) {
        least_start = min(least_start, starts[k]);
        last_start = max(last_start, starts[k]);
        first_row = min(first_row, bottom);
        end_row = max(end_row, top);
      }
      const float factor = view.area * shadow.magnification * step;
      const float edge = first_column + static_cast<float>(left + skipped);
      float shares[4];
#pragma unroll
      for (int e = 0; e < 4; ++e) {
        shares[e] = view.shape == ShadowShape::both_sides ? shadow.share_left_of(edge + static_cast<float>(e))
                                                          : shadow.box_share_left_of(edge + static_cast<float>(e));
      }
      weights[k] = {factor * (shares[1] - shares[0]), factor * (shares[2] - shares[1]),
                    factor * (shares[3] - shares[2]), view.row_height * shadow.depth * per_slice};
      offsets[k] = -height * per_slice;
    }
    least_start = warp_min(least_start);
    last_start = warp_max(last_start);
    const int columns = least_start == kNowhere ? 0 : min(last_start + 1 - least_start, 32);

    // This is a counting sort. It keeps the order within a detector column, and so the order of the float sums.
    int places[kColumnsPerLane] = {};
    int visits_so_far = 0;
    for (int column = 0, count = 0; column < columns; ++column) {
#pragma unroll
      for (int k = 0; k < kColumnsPerLane; ++k) {
        const bool starts_here = starts[k] == least_start + column;
        const unsigned lanes = __ballot_sync(kWholeWarp, starts_here);
        if (starts_here) places[k] = count + __popc(lanes & ((1U << lane) - 1));
        count += __popc(lanes);
      }
      if (lane == column) visits_so_far = count;
    }
    __syncwarp();
#pragma unroll
    for (int k = 0; k < kColumnsPerLane; ++k) {
      if (starts[k] - least_start >= columns) continue;
      visits.weights[places[k]] = weights[k];
      visits.tables[places[k]] = {__float_as_uint(offsets[k]),
                                  biased_address(brick.tables + (32 * k + lane) * table_stride(brick.size[2]))};
    }
    __syncwarp();
    const Sweep sweep{layout, visits, sums + layout.offset(0, index), slices, least_start, columns, visits_so_far};
    if (columns > 0 && least_start + columns <= last_start) {
      swept = least_start + columns;
    } else {
      swept = 0;
      skipped = skipped + 3 < warp_max(widest) ? skipped + 3 : kNowhere;
    }
    add_visits_to_rows(sweep, warp_min(first_row), warp_max(end_row));
  }
}

/// blockIdx.x counts the bricks of a patch and then the patches along x.
__global__ void __launch_bounds__(32 * kMostWarps)
    shadows_kernel(const CTRECON_GRID_CONSTANT FootprintBatch batch, const Block<const float> voxels,
                   const float* __restrict__ scale, int* sums, int most_slices) {
  extern __shared__ float4 memory[];
  const int warps = blockDim.x / 32;
  auto* const visits = reinterpret_cast<Visits*>(memory);
  auto* const tables = reinterpret_cast<float2*>(visits + warps);
  const int in_patch = blockIdx.x % (kPatchWidth * kPatchDepth);
  const int patch = blockIdx.x / (kPatchWidth * kPatchDepth);
  const int first[3] = {(patch * kPatchWidth + in_patch % kPatchWidth) * kBrickWidth,
                        (static_cast<int>(blockIdx.y) * kPatchDepth + in_patch / kPatchWidth) * kBrickDepth,
                        static_cast<int>(blockIdx.z) * most_slices};
  const Brick brick{tables,
                    {voxels.first[0] + first[0], voxels.first[1] + first[1], voxels.first[2] + first[2]},
                    {min(voxels.size[0] - first[0], kBrickWidth), min(voxels.size[1] - first[1], kBrickDepth),
                     min(voxels.size[2] - first[2], most_slices)}};
  if (brick.size[0] <= 0 || brick.size[1] <= 0) return;

  const int slices = brick.size[2];
  const int stride = table_stride(slices);
  const float factor = *scale;
  bool holds_something = false;
  // Each thread loads every few slices of one column. There are at least as many threads as columns.
  const int slices_at_once = static_cast<int>(blockDim.x) / kBrickColumns;
  if (const int lowest = threadIdx.x / kBrickColumns; lowest < slices_at_once) {
    const int column = threadIdx.x % kBrickColumns;
    const int i = column % kBrickWidth;
    const int j = column / kBrickWidth;
    const bool inside = i < brick.size[0] && j < brick.size[1];
    const float* voxel = &voxels.at(first[0] + i, first[1] + j, first[2] + lowest);
    const Index to_next = slices_at_once * voxels.stride[2];
    constexpr int kLoadsInFlight = 16;
    for (int bottom = lowest; bottom < slices; bottom += kLoadsInFlight * slices_at_once) {
      float values[kLoadsInFlight];
#pragma unroll
      for (int n = 0; n < kLoadsInFlight; ++n, voxel += to_next)
        values[n] = inside && bottom + n * slices_at_once < slices ? __ldg(voxel) : 0;
#pragma unroll
      for (int n = 0; n < kLoadsInFlight; ++n) {
        if (const int k = bottom + n * slices_at_once; k < slices)
          tables[column * stride + k].y = factor * values[n];
        holds_something |= values[n] != 0;
      }
    }
  }
  // Much of a volume is air, which a solver's bounds keep at exactly 0.
  if (__syncthreads_or(holds_something) == 0) return;
  for (int column = threadIdx.x; column < kBrickColumns; column += blockDim.x) {
    float2* const table = tables + column * stride;
    float sum = 0;
#pragma unroll 8
    for (int k = 0; k < slices; ++k) {
      const float value = table[k].y;
      table[k] = line_across(sum, value, k, static_cast<float>(slices));
      sum += value;
    }
    table[slices] = {sum, 0};
  }
  __syncthreads();
  const int warp = threadIdx.x / 32;
  for (int view = warp; view < batch.layout.views; view += warps) add_view(batch, view, brick, visits[warp], sums);
}

constexpr int kTileLines = 8;

/// A block transposes 32 x 32 pixels. blockIdx.x counts the tiles along the rows.
__global__ void __launch_bounds__(32 * kTileLines)
    finish_kernel(const CTRECON_GRID_CONSTANT SecantBatch batch, const int* __restrict__ sums,
                  const float* __restrict__ scale, const Block<float> pixels, bool adds) {
  __shared__ int tile[32][33];
  const ColumnLayout& layout = batch.layout;
  const int left = static_cast<int>(blockIdx.x) * 32;
  const int bottom = static_cast<int>(blockIdx.y) * 32;
  const int view = blockIdx.z;
  const int lane = threadIdx.x;
#pragma unroll
  for (int line = 0; line < 32; line += kTileLines) {
    const int i = line + static_cast<int>(threadIdx.y);
    if (left + i < layout.columns && bottom + lane < layout.rows)
      tile[i][lane] = sums[layout.offset(left + i, view) + bottom + lane];
  }
  __syncthreads();
  const float unit = 1 / *scale;
#pragma unroll
  for (int line = 0; line < 32; line += kTileLines) {
    const int i = line + static_cast<int>(threadIdx.y);
    if (left + lane >= layout.columns || bottom + i >= layout.rows) continue;
    const float value = static_cast<float>(tile[lane][i]) * unit *
                        batch.views[view].at(layout.first_column + left + lane, layout.first_row + bottom + i);
    float& pixel = pixels.at(left + lane, bottom + i, view);
    pixel = adds ? pixel + value : value;
  }
}

}  // namespace

void find_scale(const Block<const float>& voxels, float voxel_sides, float* peaks, cudaStream_t stream) {
  constexpr Index kSlicesPerBlock = 64;
  const dim3 blocks(ceil_div(voxels.size[0], kPeakSlabVoxels), ceil_div(voxels.size[1], kPeakSlabVoxels),
                    ceil_div(voxels.size[2], kSlicesPerBlock));
  check(cudaMemsetAsync(peaks, 0, (1 + blocks.x + blocks.y) * sizeof(float), stream), "clearing a buffer");
  launch_kernel("launching the search for peaks", peaks_kernel, blocks, dim3(kPeakSlabVoxels, kPeakLines), stream,
                voxels, reinterpret_cast<int*>(peaks + 1));
  launch_kernel("launching the choice of a scale", scale_kernel, 1, 1, stream, peaks, static_cast<int>(blocks.x),
                static_cast<int>(blocks.y), voxel_sides);
}

void add_shadows(const FootprintBatch& batch, const Block<const float>& voxels, const float* scale, int* sums,
                 Index shared_bytes, cudaStream_t stream) {
  const auto table_bytes = [](Index slices) {
    return Index{kBrickColumns * sizeof(float2)} * table_stride(static_cast<int>(slices));
  };
  // Tall bricks waste the fewest lanes, but must leave a third of the memory to the lists of enough warps.
  Index slices = kMostSlices;
  while (table_bytes(slices) > shared_bytes * 2 / 3) slices -= kGroupRows;
  slices = ceil_div(voxels.size[2], ceil_div(voxels.size[2], slices));
  const Index most_warps =
      std::min<Index>((shared_bytes - table_bytes(slices)) / Index{sizeof(Visits)}, kMostWarps);
  // All warps get about the same number of views. A few more warps than views still speed up the brick's load.
  const Index views = batch.layout.views;
  const Index warps = std::max(ceil_div(views, ceil_div(views, most_warps)), std::min<Index>(most_warps, 8));
  // This always sets the card's full limit, because other threads may launch the same kernel for other jobs.
  check(cudaFuncSetAttribute(shadows_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(shared_bytes)),
        "allowing the projection its shared memory");
  const dim3 blocks(ceil_div(voxels.size[0], kPatchWidth * kBrickWidth) * kPatchWidth * kPatchDepth,
                    ceil_div(voxels.size[1], kPatchDepth * kBrickDepth), ceil_div(voxels.size[2], slices));
  launch_with_shared_memory("launching the projection", shadows_kernel, blocks, 32 * warps,
                            warps * sizeof(Visits) + table_bytes(slices), stream, batch, voxels, scale, sums,
                            static_cast<int>(slices));
}

void finish_pixels(const SecantBatch& batch, const int* sums, const float* scale, const Block<float>& pixels,
                   bool adds, cudaStream_t stream) {
  const ColumnLayout& layout = batch.layout;
  launch_kernel("launching the end of the projection", finish_kernel,
                dim3(ceil_div(layout.columns, 32), ceil_div(layout.rows, 32), layout.views), dim3(32, kTileLines),
                stream, batch, sums, scale, pixels, adds);
}

}  // namespace ctrecon::cuda
