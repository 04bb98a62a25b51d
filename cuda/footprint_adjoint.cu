// The adjoint of the footprint projector. A thread owns a column of voxels along z. It adds up, over the views, the
// running sums of the detector's columns at the faces of its voxels, and takes their differences once at the end.

#include "footprint_kernels.hpp"
#include "kernel_launch.hpp"
#include "running_sums.hpp"
#include "shared_copies.hpp"

namespace ctrecon::cuda {
namespace {

constexpr int kSummingWarps = 4;

/// A warp sums 32 columns of one view. Each lane adds its column in order, so zeros leave the sum exactly as it is.
__global__ void __launch_bounds__(32 * kSummingWarps)
    sum_columns_kernel(const CTRECON_GRID_CONSTANT SecantBatch batch, const Block<const float> pixels,
                       float2* __restrict__ lines) {
  __shared__ float2 tiles[kSummingWarps][32][33];
  const ColumnLayout& layout = batch.layout;
  const int lane = threadIdx.x % 32;
  const int first = static_cast<int>(blockIdx.x * kSummingWarps + threadIdx.x / 32) * 32;
  const int view = blockIdx.y;
  const int columns = min(max(layout.columns, ColumnLayout::kLeastColumns) - first, 32);
  if (columns <= 0) return;
  auto& tile = tiles[threadIdx.x / 32];
  const RaySecants secants = batch.views[view];
  float sum = 0;
  for (int bottom = 0; bottom < layout.column_stride; bottom += 32) {
    float values[32];
#pragma unroll
    for (int i = 0; i < 32; ++i)
      values[i] =
          first + lane < layout.columns && bottom + i < layout.rows ? pixels.at(first + lane, bottom + i, view) : 0;
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      const float value = values[i] * secants.at(layout.first_column + first + lane, layout.first_row + bottom + i);
      tile[lane][i] = line_across(sum, value, bottom + i, static_cast<float>(layout.rows));
      sum += value;
    }
    __syncwarp();
    for (int i = 0; i < columns && bottom + lane < layout.column_stride; ++i)
      lines[layout.offset(first + i, view) + bottom + lane] = tile[i][lane];
    __syncwarp();
  }
}

constexpr int kSide = 16;
constexpr int kSlices = 32;
constexpr int kThreads = kSide * kSide;
/// The size of the window of one view that a block copies to shared memory. The rows are 2 modulo 16, so that the
/// 4 x 4 columns of voxels of a half warp fall on different banks.
constexpr int kWindowColumns = 42;
constexpr int kWindowRows = 66;

/// The pixels on which a block's voxels fall in one view.
struct Window {
  bool __device__ is_empty() const { return columns == 0; }
  bool __device__ fits() const { return columns <= kWindowColumns && rows <= kWindowRows; }

  /// The offset of the first pixel in the layout, which has far fewer than 2^31 values, and in a table of the
  /// window's own stride that starts with the layout's first pixel.
  int in_layout;
  int in_table;
  int columns;
  int rows;
};

/// `x` and `y` are the block's lower corner. A window that cannot be bounded is made too large to fit.
__device__ Window window_of(const FootprintBatch& batch, int index, float x, float y, int slice) {
  const FootprintView& view = batch.views[index];
  const ColumnLayout& layout = batch.layout;
  constexpr float kRounding = 0.05F;
  float least[2] = {INFINITY, INFINITY};
  float most[2] = {-INFINITY, -INFINITY};
  for (int corner = 0; corner < 8; ++corner) {
    const float at_x = x + static_cast<float>(corner % 2 * kSide);
    const float at_y = y + static_cast<float>(corner / 2 % 2 * kSide);
    const float depth = view.depth_at(at_x, at_y);
    // Near the source, a shadow that is taken to be linear may reach beyond the images of the corners.
    if (!view.is_ahead(depth / kSide)) return {0, 0, kWindowColumns + 1, 0};
    const float magnification = reciprocal(depth);
    const float at[2] = {
        view.column_at(at_x, at_y, magnification) - static_cast<float>(layout.first_column),
        view.height_of(slice + corner / 4 * kSlices, at_x, at_y) * view.rows_per_voxel(magnification) -
            static_cast<float>(layout.first_row)};
    for (int axis = 0; axis < 2; ++axis) {
      least[axis] = fminf(least[axis], at[axis] - kRounding);
      most[axis] = fmaxf(most[axis], at[axis] + kRounding);
    }
  }
  if (most[0] < 0 || most[1] < 0 || least[0] > static_cast<float>(layout.columns) ||
      least[1] > static_cast<float>(layout.rows))
    return {};
  if (view.shape == ShadowShape::both_sides) return {0, 0, kWindowColumns + 1, 0};
  const int last_left = max(layout.columns - ColumnLayout::kLeastColumns, 0);
  const int left = floor_within(least[0], 0, last_left);
  const int bottom = floor_within(least[1], 0, layout.rows) & ~1;
  return {static_cast<int>(layout.offset(left, index)) + bottom, left * kWindowRows + bottom,
          floor_within(most[0], 0, last_left) + ColumnLayout::kLeastColumns - left,
          floor_within(most[1], 0, layout.rows) + 1 - bottom};
}

/// Where the faces of a thread's voxels fall along a detector column.
struct Faces {
  __device__ float at(int face) const { return __saturatef(fmaf(static_cast<float>(face), step, lowest)); }

  float lowest;
  float step;
  float rows;
};

/// Adds kColumns neighbouring columns of a window in shared memory.
template <int kColumns>
__device__ __forceinline__ void add_from_window(unsigned table, const float (&weights)[3], const Faces& faces,
                                                float (&sums)[kSlices + 1]) {
#pragma unroll
  for (int face = 0; face <= kSlices; ++face) {
    const float t = faces.at(face);
    const float2* const line = shared_line(table, biased_index(t, faces.rows));
#pragma unroll
    for (int i = 0; i < kColumns; ++i) sums[face] = fmaf(weights[i], sum_at(line[i * kWindowRows], t), sums[face]);
  }
}

/// Adds a shadow of any width and shape from global memory.
__device__ __forceinline__ void add_from_anywhere(const float2* lines, const ColumnLayout& layout,
                                                  const VoxelShadow& shadow, float factor, const Faces& faces,
                                                  float (&sums)[kSlices + 1]) {
  if (shadow.magnification == 0) return;
  const auto first = static_cast<float>(layout.first_column);
  const int end = floor_within(shadow.right() - first, -1, layout.columns - 1) + 1;
  for (int column = floor_within(shadow.left() - first, 0, layout.columns); column < end; ++column) {
    const float edge = first + static_cast<float>(column);
    const float weight = factor * (shadow.share_left_of(edge + 1) - shadow.share_left_of(edge));
    const float2* const table = lines + layout.offset(column, 0);
#pragma unroll
    for (int face = 0; face <= kSlices; ++face) {
      const float t = faces.at(face);
      sums[face] = fmaf(weight, sum_at(__ldg(table + (biased_index(t, faces.rows) - kIndexBias)), t), sums[face]);
    }
  }
}

__global__ void __launch_bounds__(kThreads, 3)
    collect_kernel(const CTRECON_GRID_CONSTANT FootprintBatch batch, const float2* __restrict__ lines,
                   const Block<float> voxels) {
  __shared__ __align__(16) float2 copies[2][kWindowColumns * kWindowRows];
  __shared__ __align__(16) Window windows[kMaxFootprintViews];
  const ColumnLayout& layout = batch.layout;
  const int thread = threadIdx.x;
  const int first[3] = {static_cast<int>(blockIdx.x) * kSide, static_cast<int>(blockIdx.y) * kSide,
                        static_cast<int>(blockIdx.z) * kSlices};
  const int slice = voxels.first[2] + first[2];
  const float corner_x = batch.center_of(voxels.first[0] + first[0], 0) - 0.5F;
  const float corner_y = batch.center_of(voxels.first[1] + first[1], 1) - 0.5F;
  if (thread < layout.views) windows[thread] = window_of(batch, thread, corner_x, corner_y, slice);
  if (__syncthreads_or(thread < layout.views && !windows[thread].is_empty()) == 0) return;

  // Each copy takes two rows, and the threads cover several columns of the window at once.
  constexpr int kThreadsPerColumn = kWindowRows / 2;
  constexpr int kColumnsAtOnce = kThreads / kThreadsPerColumn;
  const int copied_row = thread < kColumnsAtOnce * kThreadsPerColumn ? thread % kThreadsPerColumn * 2 : kWindowRows;
  const int copied_column = thread / kThreadsPerColumn;
  const auto column_stride = static_cast<int>(layout.column_stride);
  const unsigned tables = biased_address(copies[0]);
  const auto start_copying = [&](int view) {
    const Window window = windows[view];
    if (!window.fits() || copied_row >= window.rows) return;
    const int from = window.in_layout + copied_column * column_stride + copied_row;
    const unsigned to =
        tables + (kIndexBias + view % 2 * kWindowColumns * kWindowRows + copied_column * kWindowRows + copied_row) *
                     unsigned{sizeof(float2)};
#pragma unroll
    for (int column = 0; column < kWindowColumns; column += kColumnsAtOnce) {
      if (copied_column + column >= window.columns) break;
      start_copy(to + column * kWindowRows * sizeof(float2), lines + (from + column * column_stride));
    }
  };

  // A warp takes 8 x 4 columns of voxels.
  const int i = thread / 32 % 2 * 8 + thread / 4 % 8;
  const int j = thread / 64 * 4 + thread % 4;
  const float x = corner_x + static_cast<float>(i) + 0.5F;
  const float y = corner_y + static_cast<float>(j) + 0.5F;
  const auto rows = static_cast<float>(layout.rows);
  const float per_row = 1 / rows;
  const int last_left = max(layout.columns - ColumnLayout::kLeastColumns, 0);
  float sums[kSlices + 1] = {};
  start_copying(0);
  for (int index = 0; index < layout.views; ++index) {
    finish_copies();
    if (index + 1 < layout.views) start_copying(index + 1);
    const Window window = windows[index];
    if (!window.is_empty()) {
      const FootprintView& view = batch.views[index];
      const VoxelShadow shadow = view.shadow_at(x, y);
      const float step = view.rows_per_voxel(shadow.magnification);
      const float lowest = fmaf(view.height_of(slice, x, y), step, -static_cast<float>(layout.first_row));
      const Faces faces{lowest * per_row, step * per_row, rows};
      const float factor = copysignf(view.area * shadow.magnification, view.row_height);
      if (window.fits() && __all_sync(kWholeWarp, shadow.half_wide <= 1)) {
        const int column = floor_within(shadow.left() - static_cast<float>(layout.first_column), 0, last_left);
        const auto edge = static_cast<float>(layout.first_column + column);
        float weights[3];
#pragma unroll
        for (int k = 0; k < 3; ++k) {
          weights[k] = factor * (shadow.box_share_left_of(edge + static_cast<float>(k + 1)) -
                                 shadow.box_share_left_of(edge + static_cast<float>(k)));
        }
        const unsigned table =
            tables + ((index % 2 * kWindowColumns + column) * kWindowRows - window.in_table) * int{sizeof(float2)};
        __any_sync(kWholeWarp, weights[2] != 0) ? add_from_window<3>(table, weights, faces, sums)
                                                : add_from_window<2>(table, weights, faces, sums);
      } else {
        add_from_anywhere(lines + layout.offset(0, index), layout, shadow, factor, faces, sums);
      }
    }
    // Only the differences between the faces matter, and small sums keep them precise.
    if (index % 8 == 7) {
      const float middle = sums[kSlices / 2];
#pragma unroll
      for (float& sum : sums) sum -= middle;
    }
  }

  if (first[0] + i >= voxels.size[0] || first[1] + j >= voxels.size[1]) return;
  float* voxel = &voxels.at(first[0] + i, first[1] + j, first[2]);
#pragma unroll
  for (int k = 0; k < kSlices; ++k, voxel += voxels.stride[2]) {
    // Only this thread adds to the voxel, but an atomic addition need not wait for the old value.
    if (first[2] + k < voxels.size[2]) atomicAdd(voxel, sums[k + 1] - sums[k]);
  }
}

}  // namespace

void sum_columns(const SecantBatch& batch, const Block<const float>& pixels, float2* lines, cudaStream_t stream) {
  launch_kernel("launching the running sums", sum_columns_kernel,
                dim3(ceil_div(batch.layout.columns, 32 * kSummingWarps), batch.layout.views), 32 * kSummingWarps,
                stream, batch, pixels, lines);
}

void collect_shadows(const FootprintBatch& batch, const float2* lines, const Block<float>& voxels,
                     cudaStream_t stream) {
  const dim3 blocks(ceil_div(voxels.size[0], kSide), ceil_div(voxels.size[1], kSide),
                    ceil_div(voxels.size[2], kSlices));
  launch_kernel("launching the backprojection", collect_kernel, blocks, kThreads, stream, batch, lines, voxels);
}

}  // namespace ctrecon::cuda
