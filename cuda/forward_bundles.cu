// Joseph's forward projection (1982) from shared memory, in fast precision. A block follows a bundle of rays slice
// by slice. It turns the patch of voxels that they cross into half-precision cells, and each thread then samples
// those for the rays of one detector column. A patch that is too large, and a volume whose range half precision
// cannot hold, are sampled through the texture unit instead.

#include "cell_walk.hpp"
#include "forward_kernels.hpp"
#include "texel_gather.hpp"
#include "voxel_columns.hpp"

namespace ctrecon::cuda {
namespace {

static_assert(kBundleViews == kBlockSide && kBundleColumns == kBlockSide);

__global__ void list_kernel(const CTRECON_GRID_CONSTANT ForwardViews views, ForwardViews::View* list) {
  list[threadIdx.x] = views.at[threadIdx.x];
}

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700

/// The patch's memory also takes all sums of the block at the end.
constexpr int kPatchCells = kBlockThreads * kBundleRows * sizeof(float) / sizeof(Cell);
/// A thread makes the cells of a strip of this many rows, from four gathers of two rows each.
constexpr int kStripRows = 7;

/// Where the rays of one thread cross the slices, in the voxels of the brick. x and y are the two axes within a
/// slice, and slices count from the brick's middle.
struct alignas(16) RayRun {
  /// The run is fitted at the two Chebyshev nodes, which halves its largest distance from the true rays.
  __device__ __forceinline__ static RayRun of(const BundledViews& views, const ViewRays& rays, int column,
                                              int first_row, const Block<const float>& voxels) {
    constexpr double kNode = 0.35355339 * kBundleRows;
    const double middle_row = first_row + kBundleRows / 2;
    const RayLine low = line_of<false>(views.frame, rays, column, middle_row - kNode);
    const RayLine high = line_of<false>(views.frame, rays, column, middle_row + kNode);
    const int slice = voxels.first[0] + voxels.size[0] / 2;
    const auto fit = [&](int which) {
      const double at_low = low.position_at(views.axis, which, slice);
      const double at_high = high.position_at(views.axis, which, slice);
      const double low_slope = low.slope(views.axis, which);
      const double high_slope = high.slope(views.axis, which);
      return Axis{static_cast<float>((at_low + at_high) / 2 - voxels.first[1 + which]),
                  static_cast<float>((low_slope + high_slope) / 2),
                  static_cast<float>((at_high - at_low) * (0.5 / kNode)),
                  static_cast<float>((high_slope - low_slope) * (0.5 / kNode))};
    };
    return {fit(0), fit(1)};
  }

  /// Returns the position of the middle ray.
  __device__ __forceinline__ float2 middle_in(float slice) const {
    return {fmaf(x.slope, slice, x.position), fmaf(y.slope, slice, y.position)};
  }
  /// Returns the distance from one ray to the next.
  __device__ __forceinline__ float2 step_in(float slice) const {
    return {fmaf(x.step_slope, slice, x.step), fmaf(y.step_slope, slice, y.step)};
  }

  /// The slopes are the changes from one slice to the next.
  struct Axis {
    float position;
    float slope;
    float step;
    float step_slope;
  };
  Axis x;
  Axis y;
};

/// The cells of one slice that a bundle crosses.
struct alignas(16) Patch {
  static constexpr short kMisses = 0;
  static constexpr short kTooLarge = -1;

  /// `edges` are the runs of the bundle's first and last column in each view.
  __device__ __forceinline__ static Patch of(const RayRun (&edges)[2 * kBundleViews], float slice,
                                             const Block<const float>& voxels) {
    // The margin exceeds the rounding of a position, and the bending of the runs between the edges.
    constexpr float kMargin = 0.05F;
    float2 least{INFINITY, INFINITY};
    float2 most{-INFINITY, -INFINITY};
    float longest_step = 0;
#pragma unroll 4
    for (const RayRun& edge : edges) {
      const float2 middle = edge.middle_in(slice);
      const float2 step{fabsf(edge.step_in(slice).x), fabsf(edge.step_in(slice).y)};
      constexpr float kHalf = kBundleRows / 2;
      least = {fminf(least.x, middle.x - kHalf * step.x), fminf(least.y, middle.y - kHalf * step.y)};
      most = {fmaxf(most.x, middle.x + kHalf * step.x), fmaxf(most.y, middle.y + kHalf * step.y)};
      longest_step = fmaxf(longest_step, fmaxf(step.x, step.y));
    }
    if (most.x < -1 || most.y < -1 || least.x > static_cast<float>(voxels.size[1]) ||
        least.y > static_cast<float>(voxels.size[2])) {
      return {.strips = kMisses};
    }
    const float2 first{floorf(least.x - kMargin), floorf(least.y - kMargin)};
    const float2 size{floorf(most.x + kMargin) + 1 - first.x, floorf(most.y + kMargin) + 1 - first.y};
    if (!(size.x <= kMaxFootprintSide && size.y <= kMaxFootprintSide &&
          longest_step * kBundleRows <= kLongestStraightRun)) {
      return {.strips = kTooLarge};
    }
    const int columns = max(static_cast<int>(size.x), 2);
    const int strips_high = (static_cast<int>(size.y) + kStripRows - 1) / kStripRows;
    const int stride = padded_columns(columns);
    if (stride * strips_high * kStripRows > kPatchCells) return {.strips = kTooLarge};
    return {first, ~0U / columns + 1, static_cast<short>(columns * strips_high),
            static_cast<unsigned char>(columns), static_cast<unsigned char>(stride)};
  }

  /// Makes this thread's share of the cells at `address`, from the voxels times `scale`. A cell's first coordinate
  /// runs along y.
  __device__ __forceinline__ void fill(unsigned address, cudaTextureObject_t texture, int layer, float scale,
                                       int thread) const {
    // Returns the straight line through two neighbours along x, for a coordinate from 1 to 2.
    const auto line_through = [scale](float left, float right) {
      const float start = left * scale;
      const float rise = fmaf(right, scale, -start);
      return __floats2half2_rn(start - rise, rise);
    };
#pragma unroll 1
    for (int strip = thread; strip < strips; strip += kBlockThreads) {
      const auto band = static_cast<int>(__umulhi(strip, bands_per_strip));
      const int column = strip - band * columns;
      const int row = band * kStripRows;
      __half2 lines[kStripRows + 1];
#pragma unroll
      for (int i = 0; i <= kStripRows; i += 2) {
        const float4 texels = gather(texture, first.x + static_cast<float>(column + 1),
                                     first.y + static_cast<float>(row) + static_cast<float>(i + 1), layer);
        lines[i] = line_through(texels.w, texels.z);
        lines[i + 1] = line_through(texels.x, texels.y);
      }
      unsigned cell = address + (row * stride + column) * sizeof(Cell);
#pragma unroll
      for (int i = 0; i < kStripRows; ++i, cell += stride * sizeof(Cell)) {
        const __half2 rise = __hsub2(lines[i + 1], lines[i]);
        *shared_at<uint2>(cell) = as_words(__hsub2(lines[i], rise), rise);
      }
    }
  }

  /// The voxel at which the first cell begins.
  float2 first;
  /// This is 2^32 divided by `columns`, rounded up.
  unsigned bands_per_strip;
  /// The number of strips in the patch, or kMisses or kTooLarge.
  short strips;
  unsigned char columns;
  /// The number of cells from one row to the next in shared memory.
  unsigned char stride;
};

/// Returns a factor from 1 to 1.5 that changes erratically with the slice. The voxels of a uniform region are then
/// rounded differently in each slice, so that their errors average out along a ray.
__device__ __forceinline__ float dither_of(int slice) {
  constexpr unsigned kGoldenRatio = 0x9E3779B9;
  return __uint_as_float(__float_as_uint(1.0F) + (slice * kGoldenRatio >> 10));
}

/// The first axis of `voxels` is the main axis. blockIdx.x counts groups of views, so that blocks which run at the
/// same time read the same voxels.
__global__ void __launch_bounds__(kBlockThreads, 3)
    bundle_kernel(cudaTextureObject_t texture, const Block<const float> voxels, const BundledViews views,
                  int2 first_pixel, const Block<float> pixels) {
  __shared__ Cell cells[kPatchCells];
  __shared__ Patch patches[kBlockThreads];
  __shared__ RayRun edges[2 * kBundleViews];

  const auto thread = static_cast<int>(threadIdx.x);
  const int2 place = place_in_block();
  const int number = static_cast<int>(blockIdx.x) * kBundleViews + place.y;
  const ForwardViews::View& view = views.list[min(number, views.count - 1)];
  const int column = first_pixel.x + static_cast<int>(blockIdx.y) * kBundleColumns + place.x;
  const int first_row = first_pixel.y + static_cast<int>(blockIdx.z) * kBundleRows;
  const int row_begin = max(first_row, view.pixels.row_begin);
  const int row_end = min(first_row + kBundleRows, view.pixels.row_end);
  const bool wanted = number < views.count && column >= view.pixels.column_begin &&
                      column < view.pixels.column_end && row_begin < row_end;
  if (__syncthreads_or(wanted) == 0) return;

  const RayRun run = RayRun::of(views, view.rays, column, first_row, voxels);
  if (place.x % (kBundleColumns - 1) == 0) edges[2 * place.y + place.x % 2] = run;
  // The edges bound the bundle only if no ray in between runs along the slices. A volume's scale must also be a
  // normal float.
  constexpr float kSteepestSlope = 2;
  constexpr int kLargestExponent = 100;
  const PeakRange range = *views.peak_range;
  const bool uses_cells =
      __syncthreads_and(fabsf(run.x.slope) <= kSteepestSlope && fabsf(run.y.slope) <= kSteepestSlope) != 0 &&
      range.fits_halves() && abs(range.exponent()) <= kLargestExponent;
  if (range.peak == 0) return;
  const float scale = power_of_two(PeakRange::kScaledExponent - range.exponent());

  const unsigned address = shared_address(cells);
  float sums[kBundleRows] = {};
  for (int first_layer = 0; first_layer < voxels.size[0]; first_layer += kBlockThreads) {
    const auto from_middle = [&](int layer) { return static_cast<float>(layer - voxels.size[0] / 2); };
    __syncthreads();
    patches[thread] = uses_cells ? Patch::of(edges, from_middle(first_layer + thread), voxels)
                                 : Patch{.strips = Patch::kTooLarge};
    if (__syncthreads_or(patches[thread].strips != Patch::kMisses) == 0) continue;
#pragma unroll 1
    for (int layer = first_layer; layer < min(first_layer + kBlockThreads, voxels.size[0]); ++layer) {
      const Patch patch = patches[layer - first_layer];
      if (patch.strips == Patch::kMisses) continue;
      const float2 middle = run.middle_in(from_middle(layer));
      const float2 step = run.step_in(from_middle(layer));
      if (patch.strips == Patch::kTooLarge) {
        if (!wanted) continue;
          // A texel's center lies at its index plus one half.
#pragma unroll
        for (int k = 0; k < kBundleRows; ++k) {
          const auto steps = static_cast<float>(k - kBundleRows / 2);
          sums[k] += tex2DLayered<float>(texture, fmaf(steps, step.x, middle.x + 0.5F),
                                         fmaf(steps, step.y, middle.y + 0.5F), layer);
        }
        continue;
      }
      const float own_scale = scale * dither_of(voxels.first[0] + layer);
      patch.fill(address, texture, layer, own_scale, thread);
      const CellWalk<kBundleRows, true> walk(
          {address, patch.stride * unsigned{sizeof(Cell)}, sizeof(Cell), true},
          {middle.y + (kCellOrigin - patch.first.y), middle.x + (kCellOrigin - patch.first.x)}, {step.y, step.x});
      const float weight = reciprocal(own_scale);
      __syncthreads();
      walk.for_each([&](int k, float value) { sums[k] = fmaf(value, weight, sums[k]); });
      __syncthreads();
    }
  }

  if (!wanted) return;
  // The sums pass through shared memory, so that the loop over the rays need not be unrolled.
  float* const own_sums = reinterpret_cast<float*>(cells) + thread;
#pragma unroll
  for (int k = 0; k < kBundleRows; ++k) own_sums[k * kBlockThreads] = sums[k];
  for (int row = row_begin; row < row_end; ++row) {
    const Ray ray = ray_of<false>(Model::interpolated, views.frame, view.rays, column, row);
    if (ray.axis != views.axis) continue;
    pixels.at(column - pixels.first[0], row - pixels.first[1], view.index - pixels.first[2]) +=
        own_sums[(row - first_row) * kBlockThreads] * ray.length;
  }
}

#else

__global__ void bundle_kernel(cudaTextureObject_t, Block<const float>, BundledViews, int2, Block<float>) {
  __trap();  // Such a build reports no shared memory, so this kernel is never chosen.
}

#endif

}  // namespace

void list_views(const ForwardViews& views, ForwardViews::View* list, cudaStream_t stream) {
  launch_kernel("launching the list of views", list_kernel, 1, views.count, stream, views, list);
}

void project_bundles(cudaTextureObject_t texture, const Block<const float>& voxels, const BundledViews& views,
                     const Block<float>& pixels, cudaStream_t stream) {
  // The runs begin at the same rows in every part, so that a split hardly changes their rounding.
  constexpr int kSegment = FixedPointWalk<kBundleRows>::kSegment;
  const int2 first{views.hull.column_begin, views.hull.row_begin / kSegment * kSegment};
  const dim3 blocks(ceil_div(views.count, kBundleViews), ceil_div(views.hull.column_end - first.x, kBundleColumns),
                    ceil_div(views.hull.row_end - first.y, kBundleRows));
  launch_kernel("launching the projection", bundle_kernel, blocks, kBlockThreads, stream, texture,
                voxels.along(views.axis), views, first, pixels);
}

}  // namespace ctrecon::cuda
