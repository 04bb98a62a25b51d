// FDK's backprojection from shared memory. For each view, a block copies its footprint, which is the cells that its
// voxels fall on, into shared memory and interpolates there. Shared memory delivers 8 bytes four times as often as
// the texture unit delivers a bilinear sample.
//
// A position within the footprint is held as a float from 128 to 256. From the lowest, its bytes are then two bytes
// of fraction, the index of the cell, and 0x43. A dot product of bytes therefore gives the address, and a
// permutation of bytes gives the fraction.

#include <cuda_fp16.h>

#include "backproject.hpp"
#include "base/precision.hpp"
#include "shared_copies.hpp"
#include "voxel_columns.hpp"

namespace ctrecon::cuda {
namespace {

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 700
static_assert(kLeastSharedMemoryArchitecture == 70);

constexpr float kOrigin = FloatCell::kOrigin;
static_assert(kOrigin == 128 && kMaxFootprintSide <= 128);
/// Fast precision rounds positions to 1/256 of a pixel. This is half of that step.
constexpr float kHalfStep = 1.0F / 512;

/// One view as a block sees it. The block computes these for all views before it begins.
struct alignas(16) LocalView {
  /// The cells that the block needs: the index of the first, which is even, and their extent. `rows` is 0 if the
  /// block falls beside all cells.
  int first_cell;
  int columns;
  int rows;
  /// See FdkTables::turns.
  float turn;
  /// Maps voxels, counted from the block's first, to positions in the footprint. kOrigin is added later, because it
  /// would cost the matrix two bits of precision. The view's scale is folded into 1 / depth^2.
  ViewMatrix<float> matrix;
};

/// The block's voxels run from `first` to `first` + `reach`. `rounding` is added to each position.
__device__ __forceinline__ LocalView local_view(const KernelViews& views, int view, const PackedCells& cells,
                                                float margin, float3 first, float3 reach, float rounding) {
  const ViewMatrix<float> matrix = views.matrices[view];
  float2 least{INFINITY, INFINITY};
  float2 most{-INFINITY, -INFINITY};
#pragma unroll
  for (int corner = 0; corner < 8; ++corner) {
    const Hit hit = Hit::of(matrix, first.x + reach.x * (corner % 2), first.y + reach.y * (corner / 2 % 2))
                        .raised(matrix, first.z + reach.z * (corner / 4));
    const float inverse = reciprocal(hit.depth);
    least = {fminf(least.x, hit.column * inverse), fminf(least.y, hit.row * inverse)};
    most = {fmaxf(most.x, hit.column * inverse), fmaxf(most.y, hit.row * inverse)};
  }
  // Cell 0 lies before pixel 0. Exact precision also reads the cell after the last.
  const float column_shift = views.column_shift[view] + 1;
  const float row_shift = views.row_shift + 1;
  const float left = 2 * floorf((floorf(least.x - margin) + column_shift) / 2);
  const float right = floorf(most.x + margin) + column_shift + 2;
  const float bottom = floorf(least.y - margin) + row_shift;
  const float top = floorf(most.y + margin) + row_shift + 1;
  if (right <= 0 || top <= 0 || left >= static_cast<float>(cells.width) ||
      bottom >= static_cast<float>(cells.height)) {
    return {};
  }

  LocalView local{cells.index(static_cast<int>(left), static_cast<int>(bottom), view),
                  static_cast<int>(right - left), static_cast<int>(top - bottom), views.turns[view]};
  // These sums are formed in double precision, because their terms nearly cancel.
  const double factor = cells.root_scales[view];
  const auto localize = [&](const float(&form)[4], double shift, float(&result)[4]) {
    const auto term = [&](int i) { return (form[i] + shift * matrix.depth[i]) * factor; };
    for (int i = 0; i < 3; ++i) result[i] = static_cast<float>(term(i));
    result[3] = static_cast<float>(term(0) * first.x + term(1) * first.y + term(2) * first.z + term(3));
  };
  localize(matrix.column, column_shift - left + rounding, local.matrix.column);
  localize(matrix.row, row_shift - bottom + rounding, local.matrix.row);
  localize(matrix.depth, 0, local.matrix.depth);
  return local;
}

/// Returns a shared-memory address that the compiler must keep, where it would otherwise recompute it for every
/// view.
__device__ __forceinline__ unsigned kept_address(const void* shared) {
  auto address = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  asm volatile("" : "+r"(address));
  return address;
}

/// Returns `address` plus `stride` bytes for each whole cell of the position.
__device__ __forceinline__ unsigned advance(unsigned address, float position, unsigned stride) {
  return __dp2a_hi(stride, __float_as_uint(position), address);
}

/// Returns 128 plus the position's fraction.
__device__ __forceinline__ float raised_fraction(float position) {
  return __uint_as_float(__float_as_uint(position) & 0xFF00FFFFU);
}

/// Returns the fractions of two positions, cut to 8 bits. With 0x43 as its high byte, such a byte is the
/// half-precision number 3.5 + fraction / 2.
__device__ __forceinline__ __half2 fractions(float first, float second) {
  const unsigned bits = __byte_perm(__float_as_uint(first), __float_as_uint(second), 0x7531);
  return __hfma2(reinterpret_cast<const __half2&>(bits), __float2half2_rn(2), __float2half2_rn(-7));
}

template <class Value>
__device__ __forceinline__ const Value* shared_at(unsigned address) {
  return static_cast<const Value*>(__cvta_shared_to_generic(address));
}

/// Interpolates in the cell at `address`. `right` and `up` each hold their fraction in both halves.
__device__ __forceinline__ float interpolate_halves(unsigned address, __half2 right, __half2 up) {
  const uint2 words = *shared_at<uint2>(address);
  const __half2 mixed =
      __hfma2(reinterpret_cast<const __half2&>(words.y), right, reinterpret_cast<const __half2&>(words.x));
  return __low2float(__hfma2(__high2half2(mixed), up, __low2half2(mixed)));
}

/// The place of one view's footprint in shared memory.
struct Staged {
  unsigned address;
  unsigned row_bytes;
};

/// The weights of a run's voxels in one view. A helix has exact weights in every kMostNodeSpacing-th slice, and
/// other scans have none.
template <int kRun, bool kHelix>
struct RunWeights {
  __device__ __forceinline__ RunWeights times(float factor) const {
    RunWeights scaled;
#pragma unroll
    for (int i = 0; i < kNodes; ++i) scaled.nodes[i] = kHelix ? factor * nodes[i] : factor;
    return scaled;
  }
  __device__ __forceinline__ float at(int k) const {
    if constexpr (!kHelix) {
      return nodes[0];
    } else {
      const int node = k / kMostNodeSpacing;
      return fmaf(nodes[node + 1] - nodes[node], static_cast<float>(k % kMostNodeSpacing) / kMostNodeSpacing,
                  nodes[node]);
    }
  }

  static constexpr int kNodes = kHelix ? kRun / kMostNodeSpacing + 1 : 1;
  float nodes[kNodes];
};

/// Sets the weights of the run that starts at a voxel, and returns whether any of them is above 0.
template <DetectorTilt kTilt, int kRun>
__device__ __forceinline__ bool weigh_run(const VoxelWeights& weights, float turn, float3 voxel,
                                          RunWeights<kRun, true>& run) {
  const HelixWeights::Turn view(turn);
  // On an upright detector, the run follows the axis, so all its voxels lie on one line.
  const HelixWeights::Line line = weights.helix.line_through(weights.places.at(voxel.x, voxel.y, voxel.z), view);
  float sum = 0;
#pragma unroll
  for (int i = 0; i < run.kNodes; ++i) {
    const float z = voxel.z + static_cast<float>(i * kMostNodeSpacing);
    run.nodes[i] = kTilt == DetectorTilt::upright
                       ? line.weight(weights.helix, weights.places.at(voxel.x, voxel.y, z).z, weights.helix.terms)
                       : helix_weight(weights, view, voxel.x, voxel.y, z);
    sum += run.nodes[i];
  }
  return sum > 0;
}

/// Adds one view for an upright detector, where the column and the depth are constant along the run.
template <Precision kPrecision, int kRun, bool kHelix>
__device__ __forceinline__ void add_upright(const Staged& staged, const ViewMatrix<float>& matrix, const Hit& hit,
                                            const RunWeights<kRun, kHelix>& run, float (&sums)[kRun]) {
  const float inverse = reciprocal(hit.depth);
  const RunWeights<kRun, kHelix> weights = run.times(inverse * inverse);
  const float column = fmaf(hit.column, inverse, kOrigin);
  const float first_row = fmaf(hit.row, inverse, kOrigin);
  const float step = matrix.row[2] * inverse;
  const unsigned address = advance(staged.address, column, sizeof(Cell));
  const float right = raised_fraction(column) - kOrigin;
  if constexpr (is_fast(kPrecision)) {
    const __half2 right_half = __float2half2_rn(right - kHalfStep);
#pragma unroll
    for (int k = 0; k < kRun; k += 2) {
      const float row = fmaf(static_cast<float>(k), step, first_row);
      const float next = fmaf(static_cast<float>(k + 1), step, first_row);
      const __half2 up = fractions(row, next);
      sums[k] = fmaf(interpolate_halves(advance(address, row, staged.row_bytes), right_half, __low2half2(up)),
                     weights.at(k), sums[k]);
      sums[k + 1] = fmaf(interpolate_halves(advance(address, next, staged.row_bytes), right_half, __high2half2(up)),
                         weights.at(k + 1), sums[k + 1]);
    }
  } else {
#pragma unroll
    for (int k = 0; k < kRun; ++k) {
      const float row = fmaf(static_cast<float>(k), step, first_row);
      const FloatCell* const cells = shared_at<FloatCell>(advance(address, row, staged.row_bytes));
      const FloatCell pair[2] = {cells[0], cells[1]};
      const float up = raised_fraction(row);
      const float on_right = weights.at(k) * right;
      sums[k] = fmaf(pair[0].at(up), weights.at(k) - on_right, fmaf(pair[1].at(up), on_right, sums[k]));
    }
  }
}

template <Precision kPrecision, DetectorTilt kTilt, int kRun, bool kHelix>
__device__ __forceinline__ void add_slanted(const Staged& staged, const ViewMatrix<float>& matrix, const Hit& hit,
                                            const RunWeights<kRun, kHelix>& run, float (&sums)[kRun]) {
  const float first_inverse = reciprocal(hit.depth);
  const float first_column = fmaf(hit.column, first_inverse, kOrigin);
  const float first_row = fmaf(hit.row, first_inverse, kOrigin);
  // Over k voxels along z, a coordinate moves by k * (its form's slope - the coordinate * the depth's slope) /
  // depth.
  const float depth_slope = matrix.depth[2];
  const auto step_of = [&](float slope, float coordinate) {
    return (kTilt == DetectorTilt::tilted ? fmaf(-coordinate, depth_slope, slope) : slope) * first_inverse;
  };
  const float column_step = step_of(matrix.column[2], hit.column * first_inverse);
  const float row_step = step_of(matrix.row[2], hit.row * first_inverse);
  const RunWeights<kRun, kHelix> weights = run.times(first_inverse * first_inverse);
#pragma unroll
  for (int k = 0; k < kRun; ++k) {
    auto steps = static_cast<float>(k);
    float weight = weights.at(k);
    if constexpr (kTilt == DetectorTilt::tilted) {
      const float nearness = reciprocal(fmaf(steps, depth_slope * first_inverse, 1));
      steps *= nearness;
      weight *= nearness * nearness;
    }
    const float column = fmaf(steps, column_step, first_column);
    const float row = fmaf(steps, row_step, first_row);
    const unsigned both_cells = __byte_perm(__float_as_uint(column), __float_as_uint(row), 0x62);
    const unsigned address = __dp2a_lo(staged.row_bytes << 16 | unsigned{sizeof(Cell)}, both_cells, staged.address);
    float value = 0;
    if constexpr (is_fast(kPrecision)) {
      const __half2 both = fractions(column, row);
      value = interpolate_halves(address, __low2half2(both), __high2half2(both));
    } else {
      const FloatCell* const cells = shared_at<FloatCell>(address);
      const FloatCell pair[2] = {cells[0], cells[1]};
      const float up = raised_fraction(row);
      const float left = pair[0].at(up);
      value = fmaf(pair[1].at(up) - left, raised_fraction(column) - kOrigin, left);
    }
    sums[k] = fmaf(value, weight, sums[k]);
  }
}

/// Each thread sums kRun voxels along z, and the grid of blocks starts at `first_slice`. Sums for voxels before the
/// first slice or past the last are dropped.
template <Precision kPrecision, DetectorTilt kTilt, int kRun, bool kHelix>
__global__ void __launch_bounds__(kBlockThreads, 3)
    add_footprints(const PackedCells cells, const Footprint footprint,
                   const CTRECON_GRID_CONSTANT KernelViews views, const KernelVoxels voxels, int first_slice) {
  extern __shared__ uint4 footprints[];  // There are two, so that one is loaded while the other is read.
  __shared__ LocalView local_views[kMaxLayers + 1];
  static_assert(sizeof local_views <= kViewTableBytes);

  const auto thread = static_cast<int>(threadIdx.x);
  const int2 own = own_column();
  const int block_i = static_cast<int>(blockIdx.x) * kBlockSide;
  const int block_j = static_cast<int>(blockIdx.y) * kBlockSide;
  const int slice = first_slice + static_cast<int>(blockIdx.z) * kRun;
  const bool wanted = own.x < voxels.size[0] && own.y < voxels.size[1] &&
                      voxels.mask.contains(voxels.first[0] + own.x, voxels.first[1] + own.y);
  if (__syncthreads_or(wanted) == 0) return;

  if (thread < views.count) {
    const auto as_floats = [](int x, int y, int z) { return make_float3(x, y, z); };
    // In fast precision, half a step is added, so that cutting a fraction to 8 bits rounds it.
    local_views[thread] =
        local_view(views, thread, cells, footprint.margin,
                   as_floats(voxels.first[0] + block_i, voxels.first[1] + block_j, voxels.first[2] + slice),
                   as_floats(min(kBlockSide, voxels.size[0] - block_i) - 1,
                             min(kBlockSide, voxels.size[1] - block_j) - 1, kRun - 1),
                   is_fast(kPrecision) ? kHalfStep : 0);
  } else if (thread == views.count) {
    local_views[thread] = {};
  }
  __syncthreads();

  const unsigned row_bytes = footprint.columns * sizeof(Cell);
  const int threads_per_row = footprint.columns / 2;
  const int rows_at_once = kBlockThreads / threads_per_row;
  const int own_row = thread / threads_per_row;
  const int own_cell = own_row < rows_at_once ? thread % threads_per_row * 2 : footprint.columns;
  const int own_offset = own_row * cells.row_stride + own_cell;
  // Starts to copy a view's footprint, and returns whether the block sees the view at all.
  const auto start_copies = [&](unsigned view_address, unsigned to) {
    const int4 extent = *shared_at<int4>(view_address);
    int rows_left = own_cell < extent.y ? extent.z - own_row : 0;
    int from = extent.x + own_offset;
    to += thread * 2 * sizeof(Cell);
#pragma unroll 1
    while (rows_left > 0) {
#pragma unroll
      for (int turn = 0; turn < 4; ++turn) {
        if (rows_left > 0) start_copy(to, cells.values + from);
        rows_left -= rows_at_once;
        from += rows_at_once * cells.row_stride;
        to += rows_at_once * row_bytes;
      }
    }
    return extent.z > 0;
  };

  const auto x = static_cast<float>(own.x - block_i);
  const auto y = static_cast<float>(own.y - block_j);
  const float3 first_voxel = make_float3(voxels.first[0] + own.x, voxels.first[1] + own.y, voxels.first[2] + slice);
  Staged staged{kept_address(footprints), row_bytes};
  const unsigned both_addresses = 2 * staged.address + footprint.rows * row_bytes;
  unsigned view_address = kept_address(local_views);
  const unsigned end_address = view_address + views.count * sizeof(LocalView);
  float sums[kRun] = {};
  bool seen = start_copies(view_address, staged.address);
#pragma unroll 1
  for (; view_address != end_address; view_address += sizeof(LocalView)) {
    finish_copies();
    const bool next_seen = start_copies(view_address + sizeof(LocalView), both_addresses - staged.address);
    RunWeights<kRun, kHelix> run{};
    if constexpr (kHelix) {
      if (wanted && seen)
        seen = weigh_run<kTilt>(voxels.weights, shared_at<LocalView>(view_address)->turn, first_voxel, run);
    }
    if (wanted && seen) {
      const ViewMatrix<float> matrix = shared_at<LocalView>(view_address)->matrix;
      if constexpr (kTilt == DetectorTilt::upright) {
        add_upright<kPrecision>(staged, matrix, Hit::of(matrix, x, y), run, sums);
      } else {
        add_slanted<kPrecision, kTilt>(staged, matrix, Hit::of(matrix, x, y), run, sums);
      }
    }
    seen = next_seen;
    staged.address = both_addresses - staged.address;
  }

  if (!wanted) return;
  if (!kHelix && voxels.weights.is_stack()) {
#pragma unroll
    for (int k = 0; k < kRun; ++k)
      sums[k] *= voxels.weights.share_in(first_voxel.x, first_voxel.y, first_voxel.z + static_cast<float>(k));
  }
  float* voxel = voxels.values + slice * voxels.plane + own.y * voxels.line + own.x;
#pragma unroll
  for (int k = 0; k < kRun; ++k, voxel += voxels.plane) {
    if ((!kHelix || slice + k >= 0) && slice + k < voxels.size[2]) atomicAdd(voxel, sums[k]);
  }
}

#else

template <Precision kPrecision, DetectorTilt kTilt, int kRun, bool kHelix>
__global__ void add_footprints(PackedCells, Footprint, KernelViews, KernelVoxels, int) {
  __trap();  // The planner never chooses this kernel in such a build.
}

#endif

template <Precision kPrecision, int kRun>
auto kernel_with(DetectorTilt tilt, bool is_helix) {
  // The virtual detector of a helix is upright, unless the grid is turned against the axis.
  if (is_helix) {
    return tilt == DetectorTilt::upright ? add_footprints<kPrecision, DetectorTilt::upright, kRun, true>
                                         : add_footprints<kPrecision, DetectorTilt::tilted, kRun, true>;
  }
  switch (tilt) {
    case DetectorTilt::upright: return add_footprints<kPrecision, DetectorTilt::upright, kRun, false>;
    case DetectorTilt::rolled: return add_footprints<kPrecision, DetectorTilt::rolled, kRun, false>;
    case DetectorTilt::tilted: return add_footprints<kPrecision, DetectorTilt::tilted, kRun, false>;
  }
  __builtin_unreachable();
}

template <int kRun>
auto kernel_for(Precision precision, DetectorTilt tilt, bool is_helix) {
  switch (precision) {
    case Precision::fast: return kernel_with<Precision::fast, kRun>(tilt, is_helix);
    case Precision::exact: return kernel_with<Precision::exact, kRun>(tilt, is_helix);
  }
  __builtin_unreachable();
}

template <int kRun>
void add_slices(const SharedMemoryKernel& choice, const PackedCells& cells, const KernelViews& views,
                const KernelVoxels& voxels, Range slices, cudaStream_t stream) {
  if (slices.empty()) return;
  const auto kernel = kernel_for<kRun>(choice.precision, choice.tilt, voxels.weights.is_helix());
  // This always sets the card's full limit, because other threads may launch the same kernel for other jobs.
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(choice.shared_bytes - kViewTableBytes)),
        "allowing the backprojection its shared memory");
  launch_with_shared_memory("launching the backprojection", kernel,
                            blocks_over(voxels.size[0], voxels.size[1], ceil_div(slices.size(), kRun)),
                            kBlockThreads, footprint_bytes(choice.footprint), stream, cells, choice.footprint,
                            views, voxels, static_cast<int>(slices.begin));
}

}  // namespace

void backproject_shared(const SharedMemoryKernel& kernel, const PackedCells& cells, const KernelViews& views,
                        const KernelVoxels& voxels, cudaStream_t stream) {
  constexpr int kLong = kBlockRuns[0];
  constexpr int kShort = kBlockRuns[1];
  // The last slices get the short run if one short run covers them.
  const Index first = first_slice_of_runs(voxels);
  const Index slices = voxels.size[2] - first;
  const Index in_long_runs = kernel.footprint.run == kLong ? (slices + kLong - kShort - 1) / kLong * kLong : 0;
  add_slices<kLong>(kernel, cells, views, voxels, {first, first + in_long_runs}, stream);
  add_slices<kShort>(kernel, cells, views, voxels, {first + in_long_runs, first + slices}, stream);
}

}  // namespace ctrecon::cuda
