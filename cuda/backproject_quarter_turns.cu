// FDK's backprojection for scans with a quarter-turn symmetry. Four views that lie a quarter turn apart see four
// voxels that lie a quarter turn apart at the same place on the detector. The four views share a texel, so one
// fetch updates all four voxels.

#include "backproject.hpp"
#include "plan/shares.hpp"
#include "voxel_columns.hpp"

namespace ctrecon::cuda {
namespace {

/// A thread takes one column of voxels in one quadrant, and its three images under the quarter turns. It sums kRun
/// voxels of each. The grid of blocks starts at `first_slice`.
template <int kRun>
__global__ void __launch_bounds__(kBlockThreads, 2)
    add_quarter_turns(const PackedQuarters quarters, const CTRECON_GRID_CONSTANT KernelViews views,
                      const KernelVoxels voxels, int first_slice) {
  const int last = voxels.size[0] - 1;
  const auto [i, j] = own_column();
  // If the side is odd, the middle column is its own image.
  const bool on_axis = 2 * i == last && 2 * j == last;
  if (2 * i > last || (2 * j >= last && !on_axis)) return;
  const int2 images[4] = {{i, j}, {last - j, i}, {last - i, last - j}, {j, last - i}};
  float2 places[4];
  unsigned wanted = 0;
#pragma unroll
  for (int turn = 0; turn < 4; ++turn) {
    places[turn] = {static_cast<float>(voxels.first[0] + images[turn].x),
                    static_cast<float>(voxels.first[1] + images[turn].y)};
    if (voxels.mask.contains(places[turn].x, places[turn].y) && (turn == 0 || !on_axis)) wanted |= 1U << turn;
  }
  if (wanted == 0) return;
  const int slice = first_slice + static_cast<int>(blockIdx.z) * kRun;
  const auto z = static_cast<float>(voxels.first[2] + slice);

  float sums[4][kRun] = {};
#pragma unroll 1
  for (int view = 0; view < views.count; ++view) {
    const ViewMatrix<float>& matrix = views.matrices[view];
    const float4 scale = quarters.scales[view];
#pragma unroll
    for (int turn = 0; turn < 4; ++turn) {
      const Hit in_plane = Hit::of(matrix, places[turn].x, places[turn].y);
#pragma unroll
      for (int k = 0; k < kRun; ++k) {
        const Hit hit = in_plane.raised(matrix, z + static_cast<float>(k));
        const float inverse = reciprocal(hit.depth);
        const float4 texel =
            tex2DLayered<float4>(quarters.texture, fmaf(hit.column, inverse, views.column_shift[view] + 0.5F),
                                 fmaf(hit.row, inverse, views.row_shift + 0.5F), view);
        const float weight = inverse * inverse;
        const float values[4] = {texel.x * scale.x, texel.y * scale.y, texel.z * scale.z, texel.w * scale.w};
#pragma unroll
        for (int channel = 0; channel < 4; ++channel) {
          float& sum = sums[(turn + channel) % 4][k];
          sum = fmaf(values[channel], weight, sum);
        }
      }
    }
  }

#pragma unroll
  for (int turn = 0; turn < 4; ++turn) {
    if ((wanted >> turn & 1) == 0) continue;
    float* const first = voxels.values + slice * voxels.plane + images[turn].y * voxels.line + images[turn].x;
#pragma unroll
    for (int k = 0; k < kRun; ++k) atomicAdd(first + k * voxels.plane, sums[turn][k]);
  }
}

/// Launches as many whole runs as the remaining slices allow, and returns the first slice that is left.
template <int kRun>
int add_runs(const PackedQuarters& quarters, const KernelViews& views, const KernelVoxels& voxels, int slice,
             cudaStream_t stream) {
  constexpr int kMostBlocksAlongZ = 65535;
  const int quadrant = (voxels.size[0] + 1) / 2;
  while (const int runs = std::min((voxels.size[2] - slice) / kRun, kMostBlocksAlongZ)) {
    launch_kernel("launching the backprojection", add_quarter_turns<kRun>, blocks_over(quadrant, quadrant, runs),
                  kBlockThreads, stream, quarters, views, voxels, slice);
    slice += runs * kRun;
  }
  return slice;
}

}  // namespace

void backproject_quarter_turns(const PackedQuarters& quarters, const KernelViews& views, const KernelVoxels& voxels,
                               cudaStream_t stream) {
  add_runs<1>(quarters, views, voxels, add_runs<kSlabGrain>(quarters, views, voxels, 0, stream), stream);
}

}  // namespace ctrecon::cuda
