// FDK's plain backprojection kernel, which works for any job. The texture has one float for each pixel. A voxel
// update takes one fetch in fast precision, and four in exact precision.

#include "backproject.hpp"
#include "base/precision.hpp"
#include "plan/shares.hpp"
#include "voxel_columns.hpp"

namespace ctrecon::cuda {
namespace {

/// Interpolates bilinearly in one view. The shifts are whole pixels. A texel's center lies at its index plus 1/2.
template <Precision kPrecision>
__device__ __forceinline__ float sample(cudaTextureObject_t texture, int layer, float column, float row,
                                        float column_shift, float row_shift) {
  if constexpr (is_fast(kPrecision)) {
    return tex2DLayered<float>(texture, column + (column_shift + 0.5F), row + (row_shift + 0.5F), layer);
  } else {
    const float left = floorf(column);
    const float below = floorf(row);
    const auto along_row = [&](float y) {
      const float first = tex2DLayered<float>(texture, left + column_shift + 0.5F, y, layer);
      const float second = tex2DLayered<float>(texture, left + column_shift + 1.5F, y, layer);
      return fmaf(second - first, column - left, first);
    };
    const float lower = along_row(below + row_shift + 0.5F);
    return fmaf(along_row(below + row_shift + 1.5F) - lower, row - below, lower);
  }
}

/// The first voxel of a thread's run along z. i, j and `slice` count from the first voxel of the launch, and x, y
/// and z are the coordinates that the projection matrices take.
struct RunStart {
  int i, j, slice;
  float x, y, z;
};

template <int kRun>
__device__ __forceinline__ RunStart own_run(const KernelVoxels& voxels, int first_slice) {
  const auto [i, j] = own_column();
  const int slice = first_slice + static_cast<int>(blockIdx.z) * kRun;
  return {i,
          j,
          slice,
          static_cast<float>(voxels.first[0] + i),
          static_cast<float>(voxels.first[1] + j),
          static_cast<float>(voxels.first[2] + slice)};
}

/// Each thread sums kRun voxels along z over all views, and the grid of blocks starts at `first_slice`. The texture
/// unit limits the speed, so one kernel with the full projection matrix serves every geometry.
template <int kRun, Precision kPrecision>
__global__ void __launch_bounds__(kBlockThreads)
    add_views(cudaTextureObject_t texture, const KernelViews views, const KernelVoxels voxels, int first_slice) {
  const auto [i, j, slice, x, y, z] = own_run<kRun>(voxels, first_slice);
  if (i >= voxels.size[0] || j >= voxels.size[1] || !voxels.mask.contains(x, y)) return;

  float sums[kRun] = {};
#pragma unroll(kRun < kRunLength ? 4 : 1)
  for (int view = 0; view < views.count; ++view) {
    const ViewMatrix<float> matrix = views.matrices[view];
    const Hit in_plane = Hit::of(matrix, x, y);
#pragma unroll
    for (int k = 0; k < kRun; ++k) {
      // This starts from the voxel's own z, so that the rounding does not depend on where a part begins.
      const Hit hit = in_plane.raised(matrix, z + static_cast<float>(k));
      const float inverse = reciprocal(hit.depth);
      const float value = sample<kPrecision>(texture, view, hit.column * inverse, hit.row * inverse,
                                             views.column_shift[view], views.row_shift);
      sums[k] = fmaf(value, inverse * inverse, sums[k]);
    }
  }

  float* const first = voxels.values + slice * voxels.plane + j * voxels.line + i;
#pragma unroll
  for (int k = 0; k < kRun; ++k)
    first[k * voxels.plane] += sums[k] * voxels.weights.share_in(x, y, z + static_cast<float>(k));
}

/// This kernel takes the place of add_views() in a helix. Its runs may reach past both ends of the voxels.
template <Precision kPrecision>
__global__ void __launch_bounds__(kBlockThreads)
    add_helical_views(cudaTextureObject_t texture, const CTRECON_GRID_CONSTANT KernelViews views,
                      const KernelVoxels voxels, int first_slice) {
  constexpr int kRun = kMostNodeSpacing;
  const auto [i, j, slice, x, y, z] = own_run<kRun>(voxels, first_slice);
  if (i >= voxels.size[0] || j >= voxels.size[1] || !voxels.mask.contains(x, y)) return;

  const int spacing = voxels.weights.helix.node_spacing;
  const float per_slice = 1 / static_cast<float>(spacing);
  float sums[kRun] = {};
#pragma unroll 1
  for (int view = 0; view < views.count; ++view) {
    const ViewMatrix<float> matrix = views.matrices[view];
    const Hit in_plane = Hit::of(matrix, x, y);
    const HelixWeights::Turn turn(views.turns[view]);
    float lower = 0;
    float upper = helix_weight(voxels.weights, turn, x, y, z);
#pragma unroll
    for (int k = 0; k < kRun; ++k) {
      const int past_node = k & (spacing - 1);
      if (past_node == 0) {
        lower = upper;
        upper = helix_weight(voxels.weights, turn, x, y, z + static_cast<float>(k + spacing));
      }
      const float weight = fmaf(upper - lower, static_cast<float>(past_node) * per_slice, lower);
      if (weight == 0) continue;
      const Hit hit = in_plane.raised(matrix, z + static_cast<float>(k));
      const float inverse = reciprocal(hit.depth);
      const float value = sample<kPrecision>(texture, view, hit.column * inverse, hit.row * inverse,
                                             views.column_shift[view], views.row_shift);
      sums[k] = fmaf(value, weight * inverse * inverse, sums[k]);
    }
  }

  float* const first = voxels.values + slice * voxels.plane + j * voxels.line + i;
#pragma unroll
  for (int k = 0; k < kRun; ++k) {
    if (slice + k >= 0 && slice + k < voxels.size[2]) first[k * voxels.plane] += sums[k];
  }
}

template <int kRun>
auto kernel_for(Precision precision) {
  switch (precision) {
    case Precision::fast: return add_views<kRun, Precision::fast>;
    case Precision::exact: return add_views<kRun, Precision::exact>;
  }
  __builtin_unreachable();
}

/// Launches as many whole runs as the remaining slices allow, and returns the first slice that is left.
template <int kRun>
int add_runs(cudaTextureObject_t texture, Precision precision, const KernelViews& views, const KernelVoxels& voxels,
             int first_slice, cudaStream_t stream) {
  const int runs = (voxels.size[2] - first_slice) / kRun;
  if (runs == 0) return first_slice;
  launch_kernel("launching the backprojection", kernel_for<kRun>(precision),
                blocks_over(voxels.size[0], voxels.size[1], runs), kBlockThreads, stream, texture, views, voxels,
                first_slice);
  return first_slice + runs * kRun;
}

}  // namespace

void backproject_plain(cudaTextureObject_t texture, Precision precision, const KernelViews& views,
                       const KernelVoxels& voxels, cudaStream_t stream) {
  if (voxels.weights.is_helix()) {
    const int first = first_slice_of_runs(voxels);
    return launch_kernel(
        "launching the backprojection",
        is_fast(precision) ? add_helical_views<Precision::fast> : add_helical_views<Precision::exact>,
        blocks_over(voxels.size[0], voxels.size[1], ceil_div(voxels.size[2] - first, kMostNodeSpacing)),
        kBlockThreads, stream, texture, views, voxels, first);
  }
  int slice = add_runs<kRunLength>(texture, precision, views, voxels, 0, stream);
  slice = add_runs<kSlabGrain>(texture, precision, views, voxels, slice, stream);
  add_runs<1>(texture, precision, views, voxels, slice, stream);
}

int kernel_architecture() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, add_views<kRunLength, Precision::fast>),
        "loading the kernels; build ctrecon with a CUDA release and architectures that cover this card");
  return attributes.ptxVersion;
}

}  // namespace ctrecon::cuda
