#include "forward_kernels.hpp"
#include "geometry/stencil.hpp"
#include "kernel_launch.hpp"
#include "texel_gather.hpp"

namespace ctrecon::cuda {
namespace {

constexpr unsigned kWholeWarp = ~0U;

/// A block copies 32 x 32 voxels of one z through shared memory, so that it reads along x whichever axis it writes
/// along.
constexpr int kTileSide = 32;
constexpr int kTileLines = 8;

/// `reach` is the part of the texture to write, along x, y and z.
__global__ void __launch_bounds__(kTileSide* kTileLines)
    fill_kernel(const Block<const float> voxels, int axis, int3 reach, cudaSurfaceObject_t surface,
                PeakRange* range) {
  __shared__ float tile[kTileSide][kTileSide + 1];
  unsigned peak = 0;
  const auto lane = static_cast<int>(threadIdx.x);
  const auto first_line = static_cast<int>(threadIdx.y);
  const auto first_x = static_cast<int>(blockIdx.x) * kTileSide;
  const auto first_y = static_cast<int>(blockIdx.y) * kTileSide;
  const auto z = static_cast<int>(blockIdx.z);
#pragma unroll
  for (int turn = 0; turn < kTileSide / kTileLines; ++turn) {
    const int line = first_line + turn * kTileLines;
    const bool inside = first_x + lane < voxels.size[0] && first_y + line < voxels.size[1] && z < voxels.size[2];
    tile[line][lane] = inside ? voxels.at(first_x + lane, first_y + line, z) : 0;
    peak = max(peak, __float_as_uint(fabsf(tile[line][lane])));
  }
  if (range != nullptr) note_peak<kTileSide * kTileLines>(peak, *range);
  __syncthreads();
#pragma unroll
  for (int turn = 0; turn < kTileSide / kTileLines; ++turn) {
    const int line = first_line + turn * kTileLines;
    const int i = axis == 0 ? line : lane;
    const int j = axis == 0 ? lane : line;
    const int at[3] = {first_x + i, first_y + j, z};
    if (at[0] >= reach.x || at[1] >= reach.y) continue;
    surf2DLayeredwrite(tile[j][i], surface, pick(at, across(axis, 0)) * static_cast<int>(sizeof(float)),
                       pick(at, across(axis, 1)), pick(at, axis));
  }
}

/// A block covers 16 x 16 pixels, and each of its warps 8 x 4, which keeps a warp's fetches close together.
constexpr int kBlockSide = 16;
constexpr int kThreads = kBlockSide * kBlockSide;

/// Widens the slices to those of the whole warp, because fetches are fastest if all lanes read the same layer.
__device__ __forceinline__ Slices of_whole_warp(Slices slices) {
  for (int distance = 16; distance > 0; distance /= 2) {
    slices.begin = min(slices.begin, __shfl_xor_sync(kWholeWarp, slices.begin, distance));
    slices.end = max(slices.end, __shfl_xor_sync(kWholeWarp, slices.end, distance));
  }
  return slices;
}

/// Joseph's method with the texture unit's own interpolation, which takes one fetch for each slice. A texel's
/// center lies at its index plus one half.
template <bool kPartial>
__device__ __forceinline__ float sum_filtered(cudaTextureObject_t texture, int first_slice, const Ray& ray,
                                              RayStart start, Slices slices) {
  const float j = static_cast<float>(ray.position_at(0, slices.begin)) * 0x1p-32F + 0.5F;
  const float k = static_cast<float>(ray.position_at(1, slices.begin)) * 0x1p-32F + 0.5F;
  const float j_slope = static_cast<float>(ray.slope[0]) * 0x1p-30F;
  const float k_slope = static_cast<float>(ray.slope[1]) * 0x1p-30F;
  float sum = 0;
  float steps = 0;
#pragma unroll 8
  for (int slice = slices.begin; slice < slices.end; ++slice, ++steps) {
    const float cover = kPartial ? start.cover(slice, ray.heading) : 1;
    if (cover == 0) continue;
    sum += cover * tex2DLayered<float>(texture, j + steps * j_slope, k + steps * k_slope, slice - first_slice);
  }
  return sum;
}

template <Model kModel, bool kPartial>
__device__ __forceinline__ float sum_weighted(cudaTextureObject_t texture, int first_slice, const Ray& ray,
                                              RayStart start, Slices slices) {
  const Stencil<kModel, kPartial> stencil(ray);
  const bool swapped = stencil.rows_swapped();
  float sum = 0;
#pragma unroll 4
  for (int slice = slices.begin; slice < slices.end; ++slice) {
    const float cover = kPartial ? start.cover(slice, ray.heading) : 1;
    if (cover == 0) continue;
    const Square square = stencil.at(slice, cover);
    const float4 texels =
        gather(texture, static_cast<float>(square.j + 1), static_cast<float>(square.k + 1), slice - first_slice);
    sum += square.first[0] * (swapped ? texels.x : texels.w) + square.first[1] * (swapped ? texels.y : texels.z) +
           square.second[0] * (swapped ? texels.w : texels.x) + square.second[1] * (swapped ? texels.z : texels.y);
  }
  return sum;
}

/// Each thread follows one ray. The first axis of `voxels` is the main axis. The view is the fastest block index,
/// so that blocks which run at the same time read the same voxels.
template <Model kModel, bool kFiltered, bool kPartial, bool kCurved>
__global__ void __launch_bounds__(kThreads)
    project_kernel(cudaTextureObject_t texture, const Block<const float> voxels,
                   const CTRECON_GRID_CONSTANT ForwardViews views, const Block<float> pixels) {
  const ForwardViews::View& view = views.at[blockIdx.x];
  const auto warp = static_cast<int>(threadIdx.x / 32);
  const auto lane = static_cast<int>(threadIdx.x % 32);
  const int column = view.pixels.column_begin + static_cast<int>(blockIdx.y) * kBlockSide + warp % 2 * 8 + lane % 8;
  const int row = view.pixels.row_begin + static_cast<int>(blockIdx.z) * kBlockSide + warp / 2 * 4 + lane / 8;

  Ray ray = ray_of<kCurved>(kModel, views.frame, view.rays, column, row);
  ray.count_from(voxels.first[1], voxels.first[2]);
  const Slices all{voxels.first[0], voxels.first[0] + voxels.size[0]};
  const bool wanted = column < view.pixels.column_end && row < view.pixels.row_end && ray.axis == views.axis;
  const Slices own = wanted ? slices_near(ray, all, voxels.size[1], voxels.size[2]) : Slices{all.end, all.begin};
  const Slices slices = of_whole_warp(own);
  if (own.end <= own.begin) return;

  const float sum = kFiltered ? sum_filtered<kPartial>(texture, all.begin, ray, view.start, slices)
                              : sum_weighted<kModel, kPartial>(texture, all.begin, ray, view.start, slices);
  pixels.at(column - pixels.first[0], row - pixels.first[1], view.index - pixels.first[2]) += sum * ray.length;
}

template <bool kPartial, bool kCurved>
auto interpolating_kernel(Precision precision) {
  switch (precision) {
    case Precision::fast: return project_kernel<Model::interpolated, true, kPartial, kCurved>;
    case Precision::exact: return project_kernel<Model::interpolated, false, kPartial, kCurved>;
  }
  __builtin_unreachable();
}

template <bool kPartial, bool kCurved>
auto kernel_for(Model model, Precision precision) {
  switch (model) {
    case Model::interpolated: return interpolating_kernel<kPartial, kCurved>(precision);
    case Model::siddon: return project_kernel<Model::siddon, false, kPartial, kCurved>;
    case Model::footprint: break;  // This model has kernels of its own.
  }
  __builtin_unreachable();
}

}  // namespace

void fill_slices(const Block<const float>& voxels, int axis, cudaSurfaceObject_t surface, int width, int height,
                 PeakRange* range, cudaStream_t stream) {
  int reach[3];
  reach[axis] = voxels.size[axis];
  reach[across(axis, 0)] = width;
  reach[across(axis, 1)] = height;
  const dim3 blocks(ceil_div(reach[0], kTileSide), ceil_div(reach[1], kTileSide), reach[2]);
  launch_kernel("launching the copy to the texture", fill_kernel, blocks, {kTileSide, kTileLines}, stream, voxels,
                axis, int3{reach[0], reach[1], reach[2]}, surface, range);
}

void project(Model model, Precision precision, cudaTextureObject_t texture, const Block<const float>& voxels,
             const ForwardViews& views, const Block<float>& pixels, cudaStream_t stream) {
  int columns = 0;
  int rows = 0;
  for (int i = 0; i < views.count; ++i) {
    const Window& window = views.at[i].pixels;
    columns = std::max(columns, window.column_end - window.column_begin);
    rows = std::max(rows, window.row_end - window.row_begin);
  }
  const dim3 blocks(views.count, ceil_div(columns, kBlockSide), ceil_div(rows, kBlockSide));
  // The kernels that let a ray start within the voxels serve every view, so a curved detector needs no others.
  const auto flat =
      views.start_near ? kernel_for<true, false>(model, precision) : kernel_for<false, false>(model, precision);
  launch_kernel("launching the projection",
                views.frame.curvature != 0 ? kernel_for<true, true>(model, precision) : flat, blocks, kThreads,
                stream, texture, voxels.along(views.axis), views, pixels);
}

}  // namespace ctrecon::cuda
