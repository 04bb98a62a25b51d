// Backprojects, from their float32 values, the views that half precision cannot hold. Such views are very rare, so
// what matters is that a launch without any costs almost nothing.

#include "backproject.hpp"
#include "voxel_columns.hpp"

namespace ctrecon::cuda {
namespace {

constexpr int kBlocks = 512;
static_assert(kBlockThreads == 4 * kMaxLayers, "a thread for each channel of each layer");

__device__ __forceinline__ float interpolate(const FilteredRows& rows, int view, float column, float row,
                                             float column_shift, float row_shift) {
  const float left = floorf(column);
  const float below = floorf(row);
  // The indices are clamped to just outside the view, where all pixels are 0, so that they fit an int.
  const auto x = static_cast<int>(fminf(fmaxf(left + column_shift, -2), static_cast<float>(rows.width)));
  const auto y = static_cast<int>(fminf(fmaxf(below + row_shift, -2), static_cast<float>(rows.height)));
  const auto along_row = [&](int at) {
    return (1 - (column - left)) * rows.pixel(view, x, at) + (column - left) * rows.pixel(view, x + 1, at);
  };
  return (1 - (row - below)) * along_row(y) + (row - below) * along_row(y + 1);
}

__device__ __forceinline__ float voxel_weight(const VoxelWeights& weights, float turn, float x, float y,
                                              int slice) {
  if (!weights.is_helix()) return weights.share_in(x, y, static_cast<float>(slice));
  const int spacing = weights.helix.node_spacing;
  const int past_node = weights.helix.past_node(slice, spacing);
  const auto at = [&](int node) {
    return helix_weight(weights, HelixWeights::Turn(turn), x, y, static_cast<float>(node));
  };
  const float lower = at(slice - past_node);
  return fmaf(at(slice - past_node + spacing) - lower, static_cast<float>(past_node) / static_cast<float>(spacing),
              lower);
}

__global__ void __launch_bounds__(kBlockThreads)
    add_unpacked(const FilteredRows rows, const CTRECON_GRID_CONSTANT Channels channels,
                 const CTRECON_GRID_CONSTANT KernelViews views, const KernelVoxels voxels) {
  __shared__ bool left_out[4][kMaxLayers];
  const auto own_channel = static_cast<int>(threadIdx.x / kMaxLayers);
  const auto own_layer = static_cast<int>(threadIdx.x % kMaxLayers);
  const int own_first = channels.first_views[own_channel];
  const bool own =
      own_layer < views.count && own_first >= 0 && !rows.peak_ranges[own_first + own_layer].fits_halves();
  left_out[own_channel][own_layer] = own;
  if (__syncthreads_or(own) == 0) return;

  const Index count = Index{voxels.size[0]} * voxels.size[1] * voxels.size[2];
  for (Index voxel = blockIdx.x * kBlockThreads + threadIdx.x; voxel < count; voxel += kBlocks * kBlockThreads) {
    const Index line = voxel / voxels.size[0];
    const int2 column{static_cast<int>(voxel % voxels.size[0]), static_cast<int>(line % voxels.size[1])};
    const auto slice = static_cast<int>(line / voxels.size[1]);
    if (!voxels.mask.contains(voxels.first[0] + column.x, voxels.first[1] + column.y)) continue;
    const auto z = static_cast<float>(voxels.first[2] + slice);
    float sum = 0;
    // The view in channel c sees a voxel as the view in channel 0 sees the voxel that lies c quarter turns back.
    int2 image = column;
    for (int channel = 0; channel < 4; ++channel, image = {image.y, voxels.size[0] - 1 - image.x}) {
      for (int layer = 0; layer < views.count && channels.first_views[channel] >= 0; ++layer) {
        if (!left_out[channel][layer]) continue;
        const ViewMatrix<float>& matrix = views.matrices[layer];
        const auto x = static_cast<float>(voxels.first[0] + image.x);
        const auto y = static_cast<float>(voxels.first[1] + image.y);
        const Hit hit = Hit::of(matrix, x, y).raised(matrix, z);
        const float inverse = reciprocal(hit.depth);
        sum += inverse * inverse * voxel_weight(voxels.weights, views.turns[layer], x, y, voxels.first[2] + slice) *
               interpolate(rows, channels.first_views[channel] + layer, hit.column * inverse, hit.row * inverse,
                           views.column_shift[layer], views.row_shift);
      }
    }
    voxels.values[slice * voxels.plane + column.y * voxels.line + column.x] += sum;
  }
}

}  // namespace

void backproject_unpacked(const FilteredRows& rows, const Channels& channels, const KernelViews& views,
                          const KernelVoxels& voxels, cudaStream_t stream) {
  launch_kernel("launching the backprojection", add_unpacked, kBlocks, kBlockThreads, stream, rows, channels, views,
                voxels);
}

}  // namespace ctrecon::cuda
