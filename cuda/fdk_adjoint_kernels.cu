// The kernels of FDK's transpose. Each thread owns one pixel and collects its terms, so the sums have a fixed
// order.

#include "fdk_adjoint_kernels.hpp"
#include "kernel_launch.hpp"

namespace ctrecon::cuda {
namespace {

constexpr int kThreads = 128;

__device__ Index thread_number() { return Index{blockIdx.x} * kThreads + threadIdx.x; }

/// Returns a grid with a thread for each of `count` elements, in each of `layers` layers.
dim3 blocks_for(Index count, int layers) {
  return {static_cast<unsigned>(ceil_div(count, kThreads)), static_cast<unsigned>(layers)};
}

__global__ void __launch_bounds__(kThreads)
    copy_kept_kernel(const Block<const float> voxels, const VoxelSpan* kept, Index lines, float* columns) {
  const Index number = thread_number();
  const Index per_line = Index{voxels.size[0]} * voxels.size[2];
  if (number >= per_line) return;
  const auto x = static_cast<int>(number / voxels.size[2]);
  const auto y = static_cast<int>(blockIdx.y);
  const auto z = static_cast<int>(number % voxels.size[2]);
  const VoxelSpan span = kept[(voxels.first[2] + z) * lines + voxels.first[1] + y];
  columns[y * per_line + number] = span.contains(voxels.first[0] + x) ? voxels.at(x, y, z) : 0;
}

/// The plane of the points at which a x + b y + c z + d is 0. The points count from middle_index().
struct Plane {
  /// Returns the plane of the points that a view's `form` and `depth` project onto a position on the detector.
  __device__ static Plane at(const float (&form)[4], const float (&depth)[4], float position) {
    return {{form[0] - position * depth[0], form[1] - position * depth[1], form[2] - position * depth[2],
             form[3] - position * depth[3]}};
  }

  /// Returns one component of the direction of the line in which this plane meets another.
  __device__ float meeting(const Plane& other, int axis) const {
    return of[across(axis, 0)] * other.of[across(axis, 1)] - of[across(axis, 1)] * other.of[across(axis, 0)];
  }

  float of[4];
};

/// The four planes around the voxels that take any of their value from one pixel.
struct PixelPyramid {
  __device__ PixelPyramid(const ViewSums& sums, const ViewMatrix<float>& matrix, float column, float row) {
    // The one row of a fan beam serves the one slice, wherever that lies.
    const bool is_fan = matrix.row[0] == 0 && matrix.row[1] == 0 && matrix.row[2] == 0;
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const float side = i == 0 ? -1.0F : 1.0F;
      columns[i] = Plane::at(matrix.column, matrix.depth, sums.columns.farthest_from(column, side));
      rows[i] =
          is_fan ? Plane{{0, 0, 1, side}} : Plane::at(matrix.row, matrix.depth, sums.rows.farthest_from(row, side));
    }
  }

  /// Returns the axis along which the pyramid passes the most voxels.
  __device__ int main_axis() const {
    float lengths[3];
#pragma unroll
    for (int axis = 0; axis < 3; ++axis)
      lengths[axis] = fabsf(columns[0].meeting(rows[0], axis) + columns[1].meeting(rows[1], axis));
    const int axis = lengths[1] > lengths[0] ? 1 : 0;
    return lengths[2] > pick(lengths, axis) ? 2 : axis;
  }

  Plane columns[2];
  Plane rows[2];
};

/// The four edges of a pyramid, as they cross the slices of an axis. Positions count from the brick's first voxel.
template <int kAxis>
struct PyramidEdges {
  __device__ PyramidEdges(const ViewSums& sums, const PixelPyramid& pyramid) {
    constexpr int kOthers[2] = {across(kAxis, 0), across(kAxis, 1)};
    const float heading = pyramid.columns[0].meeting(pyramid.rows[0], kAxis);
    bool is_bounded = true;
#pragma unroll
    for (int edge = 0; edge < 4; ++edge) {
      const Plane& column = pyramid.columns[edge % 2];
      const Plane& row = pyramid.rows[edge / 2];
      const float determinant = column.meeting(row, kAxis);
      is_bounded &= determinant * copysignf(1, heading) > 1e-20F;
#pragma unroll
      for (int which = 0; which < 2; ++which) {
        // Cramer's rule solves the equations of the two planes for one coordinate within the slice.
        const int other = kOthers[1 - which];
        const auto solved = [&](int term) {
          return (which == 0 ? 1.0F : -1.0F) * (column.of[other] * row.of[term] - column.of[term] * row.of[other]) /
                 determinant;
        };
        slope[edge][which] = solved(kAxis);
        start[edge][which] = solved(3) + solved(kAxis) * static_cast<float>(sums.first[kAxis]) -
                             static_cast<float>(sums.first[kOthers[which]]);
      }
    }
    if (is_bounded) return;
      // A pyramid this wide contains rays that run within the slices, so it may meet any voxel.
#pragma unroll
    for (int edge = 0; edge < 4; ++edge) {
      slope[edge][0] = slope[edge][1] = 0;
      start[edge][0] = start[edge][1] = edge == 0 ? -1.0F : 0x1p21F;
    }
  }

  /// Returns the voxels within the pyramid along one axis of a slice, which has `size` voxels along that axis.
  __device__ Slices within(int which, int slice, int size) const {
    float low = static_cast<float>(size);
    float high = 0;
#pragma unroll
    for (int edge = 0; edge < 4; ++edge) {
      const float position = start[edge][which] + slope[edge][which] * static_cast<float>(slice);
      low = fminf(low, position);
      high = fmaxf(high, position);
    }
    return {max(__float2int_rd(fmaxf(low, -1)) + 1, 0), min(__float2int_ru(high), size)};
  }

  float start[4][2];
  float slope[4][2];
};

template <int kAxis>
__device__ float gather_along(const ViewSums& sums, const float* __restrict__ columns, const SummedView& view,
                              const PixelPyramid& pyramid, float column, float row) {
  const PyramidEdges<kAxis> edges(sums, pyramid);
  const bool is_weighted = sums.is_weighted();
  float sum = 0;
  for (int slice = 0; slice < sums.size[kAxis]; ++slice) {
    const Slices firsts = edges.within(0, slice, sums.size[across(kAxis, 0)]);
    const Slices seconds = edges.within(1, slice, sums.size[across(kAxis, 1)]);
#pragma unroll 1
    for (int second = seconds.begin; second < seconds.end; ++second) {
#pragma unroll 1
      for (int first = firsts.begin; first < firsts.end; ++first) {
        int index[3];
        index[kAxis] = slice;
        index[across(kAxis, 0)] = first;
        index[across(kAxis, 1)] = second;
        const ViewSums::Voxel voxel = sums.voxel_at(index[0], index[1], index[2]);
        // A brick has at most 2^27 voxels.
        const float value = columns[(index[1] * sums.size[0] + index[0]) * sums.size[2] + index[2]];
        float share = sums.share_of(view.matrix, voxel, column, row);
        if (is_weighted && share > 0 && value != 0) share *= sums.weight_of(view, voxel);
        if (share > 0) sum += share * value;
      }
    }
  }
  return sum;
}

/// The threads of a warp take consecutive rows, and so read voxels that follow each other along z.
__global__ void __launch_bounds__(kThreads)
    gather_kernel(const CTRECON_GRID_CONSTANT ViewSums sums, const float* __restrict__ columns,
                  const TransposedRows rows) {
  const Block<float>& pixels = rows.values;
  const Index number = thread_number();
  if (number >= Index{pixels.size[0]} * pixels.size[1]) return;
  const auto x = static_cast<int>(number / pixels.size[1]);
  const auto y = static_cast<int>(number % pixels.size[1]);
  const auto layer = static_cast<int>(blockIdx.y);
  const auto column = static_cast<float>(pixels.first[0] + x - rows.middle_column);
  const auto row = static_cast<float>(pixels.first[1] + y - rows.middle_row);
  const SummedView view = rows.views[pixels.first[2] + layer].summed;
  const PixelPyramid pyramid(sums, view.matrix, column, row);
  const int axis = pyramid.main_axis();
  pixels.at(x, y, layer) = axis == 0   ? gather_along<0>(sums, columns, view, pyramid, column, row)
                           : axis == 1 ? gather_along<1>(sums, columns, view, pyramid, column, row)
                                       : gather_along<2>(sums, columns, view, pyramid, column, row);
}

/// A direct convolution costs far less than gathering the voxels does, so this kernel needs no FFT.
__global__ void __launch_bounds__(kThreads)
    filter_kernel(const TransposedRows rows, const float* __restrict__ response, const Block<float> output) {
  const Index number = thread_number();
  if (number >= Index{output.size[0]} * output.size[1]) return;
  const auto x = static_cast<int>(number % output.size[0]);
  const auto y = static_cast<int>(number / output.size[0]);
  const auto layer = static_cast<int>(blockIdx.y);
  const float* __restrict__ const values = &rows.values.at(0, y, layer);
  const int own = output.first[0] + x - rows.values.first[0];
  float sum = 0;
#pragma unroll 8
  for (int other = 0; other < rows.values.size[0]; ++other) sum += values[other] * response[abs(own - other)];
  const WeightedView& view = rows.views[output.first[2] + layer];
  output.at(x, y, layer) += sum * view.pixel_weight(static_cast<float>(output.first[0] + x - rows.middle_column),
                                                    static_cast<float>(output.first[1] + y - rows.middle_row));
}

}  // namespace

void copy_kept_voxels(const Block<const float>& voxels, const VoxelSpan* kept, Index lines, float* columns,
                      cudaStream_t stream) {
  launch_kernel("launching the mask", copy_kept_kernel,
                blocks_for(Index{voxels.size[0]} * voxels.size[2], voxels.size[1]), kThreads, stream, voxels, kept,
                lines, columns);
}

void gather_voxels(const ViewSums& sums, const float* columns, const TransposedRows& rows, cudaStream_t stream) {
  const Block<float>& pixels = rows.values;
  launch_kernel("launching the transposed backprojection", gather_kernel,
                blocks_for(Index{pixels.size[0]} * pixels.size[1], pixels.size[2]), kThreads, stream, sums, columns,
                rows);
}

void add_filtered_rows(const TransposedRows& rows, const float* response, const Block<float>& output,
                       cudaStream_t stream) {
  launch_kernel("launching the ramp filter", filter_kernel,
                blocks_for(Index{output.size[0]} * output.size[1], output.size[2]), kThreads, stream, rows,
                response, output);
}

}  // namespace ctrecon::cuda
