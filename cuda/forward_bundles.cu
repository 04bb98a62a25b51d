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

#if CTRECON_HAS_SHARED_MEMORY_KERNELS

/// The memory of a patch also takes all sums of the block at the end.
constexpr int kPatchCells = kBlockThreads * kBundleRows * sizeof(float) / sizeof(Cell);
/// A thread makes the cells of a strip of this many rows, from four gathers of two rows each.
constexpr int kStripRows = 7;

/// A point that moves evenly from slice to slice. x and y are the two axes within a slice, in voxels, and the
/// slices count from the middle of the brick.
struct alignas(16) Drift {
  __device__ __forceinline__ float2 in(float slice) const {
    return {fmaf(slope.x, slice, middle.x), fmaf(slope.y, slice, middle.y)};
  }

  float2 middle;
  float2 slope;
};

/// Where the rays of one thread cross the slices of a brick.
struct RayRun {
  /// The run is fitted at the two Chebyshev nodes, which halves its largest distance from the true rays.
  __device__ __forceinline__ static RayRun of(const BundledViews& views, const ViewRays& rays, int column,
                                              int first_row, const Block<const float>& voxels) {
    constexpr double kNode = 0.35355339 * kBundleRows;
    const double middle_row = first_row + kBundleRows / 2;
    const auto crossing = [&](double row) {
      return line_of<false>(views.frame, rays, column, row)
          .crossing(views.axis, voxels.first[0] + voxels.size[0] / 2);
    };
    const RayLine::Crossing low = crossing(middle_row - kNode);
    const RayLine::Crossing high = crossing(middle_row + kNode);
    const auto combined = [&](double of_low, double of_high) {
      const auto position = [&](int which) {
        return of_low * low.position[which] + of_high * high.position[which] -
               (of_low + of_high) * voxels.first[1 + which];
      };
      const auto slope = [&](int which) { return of_low * low.slope[which] + of_high * high.slope[which]; };
      return Drift{make_float2(position(0), position(1)), make_float2(slope(0), slope(1))};
    };
    return {combined(0.5, 0.5), combined(-0.5 / kNode, 0.5 / kNode)};
  }

  /// The position of the middle ray.
  Drift middle;
  /// The distance from one ray to the next.
  Drift step;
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
#pragma unroll 1
    for (const RayRun& edge : edges) {
      const float2 middle = edge.middle.in(slice);
      const float2 step{fabsf(edge.step.in(slice).x), fabsf(edge.step.in(slice).y)};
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

/// All that a block needs to know about one slice. Its threads work out the plans of kPlannedSlices at once.
struct SlicePlan {
  struct alignas(16) Place {
    int layer;
    float from_middle;
    /// The cells hold the voxels times `scale`, and `weight` undoes that.
    float scale;
    float weight;
  };

  Patch patch;
  Place place;
};
constexpr int kPlannedSlices = 128;

/// The pixels of one thread, which are up to kBundleRows in one column of one view.
struct OwnPixels {
  __device__ __forceinline__ OwnPixels(const BundledViews& views, int2 first_pixel, unsigned thread) {
    const int2 place = place_in_block(thread);
    const int number = static_cast<int>(blockIdx.x) * kBundleViews + place.y;
    view = &views.list[min(number, views.count - 1)];
    column = first_pixel.x + static_cast<int>(blockIdx.y) * kBundleColumns + place.x;
    first_row = first_pixel.y + static_cast<int>(blockIdx.z) * kBundleRows;
    const Window window = view->pixels;
    rows = {max(first_row, window.row_begin), min(first_row + kBundleRows, window.row_end)};
    if (number >= views.count || column < window.column_begin || column >= window.column_end) rows = {};
  }

  const ForwardViews::View* view;
  int column;
  int first_row;
  /// The detector rows of the thread's run that lie in the view's window.
  struct {
    int begin;
    int end;
  } rows;
};

/// Adds a thread's sums to those of its pixels whose rays have the launch's main axis. The sums pass through
/// `scratch` in shared memory, so that the loop over the rays need not be unrolled.
__device__ __forceinline__ void add_sums(const float (&sums)[kBundleRows], float* scratch,
                                         const BundledViews& views, const OwnPixels& own,
                                         const Block<float>& pixels) {
#pragma unroll
  for (int k = 0; k < kBundleRows; ++k) scratch[k * kBlockThreads] = sums[k];
  const ForwardViews::View view = *own.view;
  for (int row = own.rows.begin; row < own.rows.end; ++row) {
    const Ray ray = ray_of<false>(Model::interpolated, views.frame, view.rays, own.column, row);
    if (ray.axis != views.axis) continue;
    // Only this thread adds to the pixel, but an atomic addition need not wait for the old value.
    atomicAdd(&pixels.at(own.column - pixels.first[0], row - pixels.first[1], view.index - pixels.first[2]),
              scratch[(row - own.first_row) * kBlockThreads] * ray.length);
  }
}

/// The first axis of `voxels` is the main axis. blockIdx.x counts groups of views, so that blocks which run at the
/// same time read the same voxels.
__global__ void __launch_bounds__(kBlockThreads, 3)
    bundle_kernel(cudaTextureObject_t texture, const Block<const float> voxels, const BundledViews views,
                  int2 first_pixel, const Block<float> pixels) {
  __shared__ Cell cells[kPatchCells];
  __shared__ SlicePlan plans[kPlannedSlices];
  __shared__ RayRun edges[2 * kBundleViews];
  // Keeping each thread's run in registers would leave too few for the loads of the walk.
  __shared__ Drift middles[kBlockThreads];
  __shared__ Drift steps[kBlockThreads];

  const auto thread = static_cast<int>(threadIdx.x);
  const OwnPixels own(views, first_pixel, threadIdx.x);
  const bool wanted = own.rows.begin < own.rows.end;
  if (__syncthreads_or(wanted) == 0) return;

  const RayRun run = RayRun::of(views, own.view->rays, own.column, own.first_row, voxels);
  middles[thread] = run.middle;
  steps[thread] = run.step;
  if (const int2 place = place_in_block(threadIdx.x); place.x % (kBundleColumns - 1) == 0)
    edges[2 * place.y + place.x % 2] = run;
  // The edges bound the bundle only if no ray in between runs along the slices. A volume's scale must also be a
  // normal float.
  constexpr float kSteepestSlope = 2;
  constexpr int kLargestExponent = 100;
  const PeakRange range = *views.peak_range;
  const bool uses_cells = __syncthreads_and(fabsf(run.middle.slope.x) <= kSteepestSlope &&
                                            fabsf(run.middle.slope.y) <= kSteepestSlope) != 0 &&
                          range.fits_halves() && abs(range.exponent()) <= kLargestExponent;
  if (range.peak == 0) return;

  const unsigned address = shared_address(cells);
  float sums[kBundleRows] = {};
  for (int first_layer = 0; first_layer < voxels.size[0]; first_layer += kPlannedSlices) {
    const int slices = min(kPlannedSlices, voxels.size[0] - first_layer);
    __syncthreads();
    if (thread < slices) {
      const int layer = first_layer + thread;
      const auto from_middle = static_cast<float>(layer - voxels.size[0] / 2);
      const float scale = power_of_two(PeakRange::kScaledExponent - views.peak_range->exponent()) *
                          dither_of(voxels.first[0] + layer);
      plans[thread] = {uses_cells ? Patch::of(edges, from_middle, voxels) : Patch{.strips = Patch::kTooLarge},
                       {layer, from_middle, scale, reciprocal(scale)}};
    }
    if (__syncthreads_or(thread < slices && plans[thread].patch.strips != Patch::kMisses) == 0) continue;
    unsigned plan = kept(shared_address(plans));
#pragma unroll 1
    for (const unsigned end = plan + slices * sizeof(SlicePlan); plan != end; plan += sizeof(SlicePlan)) {
      const auto patch = __builtin_bit_cast(Patch, *shared_at<const uint4>(plan));
      const SlicePlan::Place place = shared_at<const SlicePlan>(plan)->place;
      if (patch.strips == Patch::kMisses) continue;
      if (patch.strips == Patch::kTooLarge) {
        if (!wanted) continue;
        const float2 middle = Drift(middles[thread]).in(place.from_middle);
        const float2 step = Drift(steps[thread]).in(place.from_middle);
        // A texel's center lies at its index plus one half.
#pragma unroll
        for (int k = 0; k < kBundleRows; ++k) {
          const auto rays = static_cast<float>(k - kBundleRows / 2);
          sums[k] += tex2DLayered<float>(texture, fmaf(rays, step.x, middle.x + 0.5F),
                                         fmaf(rays, step.y, middle.y + 0.5F), place.layer);
        }
        continue;
      }
      patch.fill(address, texture, place.layer, place.scale, thread);
      const float2 middle = Drift(middles[thread]).in(place.from_middle);
      const float2 step = Drift(steps[thread]).in(place.from_middle);
      const CellWalk<kBundleRows, true> walk(
          {address, patch.stride * unsigned{sizeof(Cell)}, sizeof(Cell), true},
          {middle.y + (kCellOrigin - patch.first.y), middle.x + (kCellOrigin - patch.first.x)}, {step.y, step.x});
      __syncthreads();
      walk.for_each([&](int k, float value) { sums[k] = fmaf(value, place.weight, sums[k]); });
      __syncthreads();
    }
  }

  // The pixels are found afresh, which leaves the loop above enough registers to keep several loads in flight.
  if (wanted)
    add_sums(sums, reinterpret_cast<float*>(cells) + thread, views, {views, first_pixel, kept(threadIdx.x)},
             pixels);
}

#else

__global__ void bundle_kernel(cudaTextureObject_t, Block<const float>, BundledViews, int2, Block<float>) {
  __trap();  // Such a build reports no shared memory, so this kernel is never chosen.
}

#endif

}  // namespace

void list_views(std::span<const ForwardViews::View> views, ForwardViews::View* list, cudaStream_t stream) {
  for (const Range some : cut({0, std::ssize(views)}, ForwardViews::kCapacity)) {
    ForwardViews batch{};
    std::copy_n(&views[some.begin], some.size(), batch.at);
    launch_kernel("launching the list of views", list_kernel, 1, some.size(), stream, batch, list + some.begin);
  }
}

void project_bundles(cudaTextureObject_t texture, const Block<const float>& voxels, const BundledViews& views,
                     const Block<float>& pixels, cudaStream_t stream) {
  // The segments of the runs begin at the same rows in every part, so that a split changes their rounding little.
  const int2 first{views.hull.column_begin, views.hull.row_begin / kWalkSegment * kWalkSegment};
  const dim3 blocks(ceil_div(views.count, kBundleViews), ceil_div(views.hull.column_end - first.x, kBundleColumns),
                    ceil_div(views.hull.row_end - first.y, kBundleRows));
  launch_kernel("launching the projection", bundle_kernel, blocks, kBlockThreads, stream, texture,
                voxels.along(views.axis), views, first, pixels);
}

}  // namespace ctrecon::cuda
