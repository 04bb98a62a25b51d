// FDK's backprojection from shared memory. For each view, a block copies its footprint, which is the cells that its
// voxels fall on, into shared memory and interpolates there.

#include "backproject.hpp"
#include "shared_copies.hpp"
#include "voxel_runs.hpp"

namespace ctrecon::cuda {
namespace {

#if CTRECON_HAS_SHARED_MEMORY_KERNELS
static_assert(kLeastSharedMemoryArchitecture == 70);

/// The copy of one view's footprint, in chunks of two cells. The footprint's rows lie back to back in shared
/// memory, so that consecutive threads take consecutive chunks and few threads are idle.
struct alignas(16) FootprintCopy {
  /// Returns the place in global memory of the chunk that a thread takes in one of its turns.
  __device__ __forceinline__ const Cell* source(const Cell* cells, int thread, int turn) const {
    const int chunk = thread + turn * kBlockThreads;
    return cells + (first_cell + static_cast<int>(__umulhi(chunk, rows_per_chunk)) * cells_skipped + 2 * chunk);
  }

  /// Waits for the block's earlier copies, and then starts to copy the chunks of one thread. `to` is the address of
  /// its first chunk in shared memory.
  __device__ __forceinline__ void start_after_others(const Cell* cells, int thread, unsigned to) const {
    const auto copy = [&](int turn, const Cell* from) {
      if (thread + turn * kBlockThreads < chunks) start_copy(to + turn * kBlockThreads * kChunkBytes, from);
    };
    // Two turns are enough for voxels of about one pixel. Their addresses are worked out before the wait.
    const Cell* first = source(cells, thread, 0);
    const Cell* second = source(cells, thread, 1);
    asm volatile("" : "+l"(first), "+l"(second));
    finish_copies();
    copy(0, first);
    copy(1, second);
    if (chunks <= 2 * kBlockThreads) return;
#pragma unroll 1
    for (int turn = 2; thread + turn * kBlockThreads < chunks; ++turn) copy(turn, source(cells, thread, turn));
  }

  static constexpr unsigned kChunkBytes = 2 * sizeof(Cell);

  int first_cell;
  int chunks;
  /// This is 2^32 divided by the chunks in a row, rounded up.
  unsigned rows_per_chunk;
  /// This many cells of the view lie between the end of one row of the footprint and the start of the next.
  int cells_skipped;
};

/// One view as a block sees it. The block lists all views that it sees before it begins.
struct LocalView {
  FootprintCopy copy;
  SampledView sampled;
};

/// The cells on which a block's voxels fall in one view. It has no rows if they fall beside all cells.
struct CellWindow {
  /// The block's voxels run from `first` to `first` + `reach`.
  __device__ __forceinline__ static CellWindow of(const KernelViews& views, int view, const PackedCells& cells,
                                                  float margin, float3 first, float3 reach) {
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
    return {cells.index(static_cast<int>(left), static_cast<int>(bottom), view),
            padded_columns(static_cast<int>(right - left)),
            static_cast<int>(top - bottom),
            {column_shift - left, row_shift - bottom}};
  }

  __device__ __forceinline__ FootprintCopy copy_from(const PackedCells& cells) const {
    return {first_cell, columns / 2 * rows, ~0U / (columns / 2) + 1, cells.row_stride - columns};
  }

  /// The index of the first cell and the number of columns are even.
  int first_cell;
  int columns;
  int rows;
  /// Adding this to a result of the view's matrix gives a column and a row of the window.
  float2 shift;
};

/// Returns SampledView::matrix for the block whose first column has its middle voxel at `origin`. All forms are
/// multiplied by `factor`.
template <class Sampler, DetectorTilt kTilt>
__device__ __forceinline__ ViewMatrix<float> local_matrix(const ViewMatrix<float>& matrix, const CellWindow& window,
                                                          float3 origin, double factor) {
  // These sums are formed in double precision, because their terms nearly cancel.
  const auto localize = [&](const float(&form)[4], double shift, float(&result)[4]) {
    const auto term = [&](int i) { return (form[i] + shift * matrix.depth[i]) * factor; };
    for (int i = 0; i < 3; ++i) result[i] = static_cast<float>(term(i));
    result[3] = static_cast<float>(term(0) * origin.x + term(1) * origin.y + term(2) * origin.z + term(3));
  };
  ViewMatrix<float> local;
  localize(matrix.column, window.shift.x + Sampler::kRounding, local.column);
  localize(matrix.row, window.shift.y + Sampler::kRounding, local.row);
  localize(matrix.depth, 0, local.depth);
  if constexpr (kTilt == DetectorTilt::rolled) {
    // A slight tilt counts as a roll. All runs then follow the tangent of the run through the block's middle.
    const Hit middle = Hit::of(local, (kBlockSide - 1) / 2.0F, (kBlockSide - 1) / 2.0F);
    const float recession = local.depth[2] * reciprocal(middle.depth);
    local.column[2] -= middle.column * recession;
    local.row[2] -= middle.row * recession;
  }
  return local;
}

/// Returns how many of the block's first kMaxLayers threads pass true, and how many of those come before this
/// thread. All threads of the block must call it.
__device__ __forceinline__ int2 count_and_rank(bool counts, int thread) {
  static_assert(kMaxLayers == 64);
  const int in_first_warp = __syncthreads_count(counts && thread < 32);
  const int in_own_warp = __popc(__ballot_sync(~0U, counts) & ((1U << thread % 32) - 1));
  return {__syncthreads_count(counts), in_own_warp + (thread < 32 ? 0 : in_first_warp)};
}

/// Adds a thread's sums to its voxels. It works out their place afresh, which leaves the loop over the views enough
/// registers to keep several loads in flight.
template <bool kHelix, int kRun>
__device__ __forceinline__ void add_sums(float (&sums)[kRun], const KernelVoxels& voxels, int first_slice) {
  const int2 own = own_column(kept(threadIdx.x));
  const int slice = first_slice + static_cast<int>(kept(blockIdx.z)) * kRun;
  if (!kHelix && voxels.weights.is_stack()) {
    const float3 first = make_float3(voxels.first[0] + own.x, voxels.first[1] + own.y, voxels.first[2] + slice);
#pragma unroll
    for (int k = 0; k < kRun; ++k)
      sums[k] *= voxels.weights.share_in(first.x, first.y, first.z + static_cast<float>(k));
  }
  float* voxel = voxels.values + slice * voxels.plane + own.y * voxels.line + own.x;
#pragma unroll
  for (int k = 0; k < kRun; ++k, voxel += voxels.plane) {
    if ((!kHelix || slice + k >= 0) && slice + k < voxels.size[2]) atomicAdd(voxel, sums[k]);
  }
}

/// Each thread sums kRun voxels along z, and the grid of blocks starts at `first_slice`. Sums for voxels before the
/// first slice or past the last are dropped.
template <Precision kPrecision, DetectorTilt kTilt, int kRun, bool kHelix>
__global__ void __launch_bounds__(kBlockThreads, 3)
    add_footprints(const PackedCells cells, const Footprint footprint,
                   const CTRECON_GRID_CONSTANT KernelViews views, const KernelVoxels voxels, int first_slice) {
  using Sampler = RunSampler<kPrecision, kTilt, kRun>;
  extern __shared__ uint4 footprints[];  // There are two, so that one is loaded while the other is read.
  // The list ends with an empty view, so that the loop can always prepare the next one.
  __shared__ LocalView local_views[kMaxLayers + 1];
  __shared__ float turns[kMaxLayers];  // See FdkTables::turns.
  static_assert(sizeof local_views + sizeof turns <= kViewTableBytes);

  const auto thread = static_cast<int>(kept(threadIdx.x));
  const int2 own = own_column();
  const int block_i = static_cast<int>(blockIdx.x) * kBlockSide;
  const int block_j = static_cast<int>(blockIdx.y) * kBlockSide;
  const int slice = first_slice + static_cast<int>(blockIdx.z) * kRun;
  const bool wanted = own.x < voxels.size[0] && own.y < voxels.size[1] &&
                      voxels.mask.contains(voxels.first[0] + own.x, voxels.first[1] + own.y);
  if (__syncthreads_or(wanted) == 0) return;

  const float3 corner = make_float3(voxels.first[0] + block_i, voxels.first[1] + block_j, voxels.first[2] + slice);
  const float3 reach = make_float3(min(kBlockSide, voxels.size[0] - block_i) - 1,
                                   min(kBlockSide, voxels.size[1] - block_j) - 1, kRun - 1);
  const CellWindow window =
      thread < views.count ? CellWindow::of(views, thread, cells, footprint.margin, corner, reach) : CellWindow{};
  const auto [count, rank] = count_and_rank(window.rows > 0, thread);
  if (count == 0) return;
  const unsigned buffer_bytes = footprint.columns * footprint.rows * sizeof(Cell);
  if (window.rows > 0) {
    local_views[rank] = {
        window.copy_from(cells),
        {local_matrix<Sampler, kTilt>(views.matrices[thread], window, {corner.x, corner.y, corner.z + kRun / 2},
                                      cells.root_scales[thread]),
         Sampler::layout_at(shared_address(footprints) + rank % 2 * buffer_bytes, window.columns * sizeof(Cell))}};
    if (kHelix) turns[rank] = views.turns[thread];
  }
  if (thread == 0) local_views[count] = {};
  __syncthreads();

  const auto x = static_cast<float>(own.x - block_i);
  const auto y = static_cast<float>(own.y - block_j);
  const float3 first_voxel = make_float3(corner.x + x, corner.y + y, corner.z);
  unsigned view_address = kept(shared_address(local_views));
  const unsigned end_address = view_address + count * sizeof(LocalView);
  unsigned own_chunk = kept(shared_address(footprints) + thread * FootprintCopy::kChunkBytes);
  const unsigned both_chunks = 2 * own_chunk + buffer_bytes;
  const auto start_copies = [&] {
    FootprintCopy(shared_at<LocalView>(view_address)->copy).start_after_others(cells.values, thread, own_chunk);
  };
  const auto make_sampler = [&] {
    const SampledView view = shared_at<LocalView>(view_address)->sampled;
    return Sampler(view.layout, RunOnDetector(view.matrix, x, y, kTilt == DetectorTilt::tilted));
  };

  float sums[kRun] = {};
  start_copies();
  // Each view's sampler is set up along with the sums of the view before, which hides its long chain of latencies.
  Sampler sampler = make_sampler();
#pragma unroll 1
  for (const float* turn = turns; view_address != end_address; ++turn) {
    view_address += sizeof(LocalView);
    own_chunk = both_chunks - own_chunk;
    start_copies();
    if (!wanted) continue;
    RunWeights<kRun, kHelix> weights{};
    bool counts = true;
    if constexpr (kHelix) counts = weigh_run<kTilt>(voxels.weights, *turn, first_voxel, weights);
    if (counts) sampler.add_to(sums, weights);
    sampler = make_sampler();
  }

  if (wanted) add_sums<kHelix>(sums, voxels, first_slice);
}

#else

template <Precision kPrecision, DetectorTilt kTilt, int kRun, bool kHelix>
__global__ void add_footprints(const PackedCells, const Footprint, const KernelViews, const KernelVoxels, int) {
  __trap();  // The planner never chooses this kernel in such a build.
}

#endif

template <Precision kPrecision, int kRun, bool kHelix>
auto kernel_with(DetectorTilt tilt) {
  constexpr DetectorTilt kRolled = kernel_variant(DetectorTilt::rolled, kHelix);
  switch (tilt) {
    case DetectorTilt::upright: return add_footprints<kPrecision, DetectorTilt::upright, kRun, kHelix>;
    case DetectorTilt::rolled: return add_footprints<kPrecision, kRolled, kRun, kHelix>;
    case DetectorTilt::tilted: return add_footprints<kPrecision, DetectorTilt::tilted, kRun, kHelix>;
  }
  __builtin_unreachable();
}

template <int kRun, bool kHelix>
auto kernel_for(Precision precision, DetectorTilt tilt) {
  switch (precision) {
    case Precision::fast: return kernel_with<Precision::fast, kRun, kHelix>(tilt);
    case Precision::exact: return kernel_with<Precision::exact, kRun, kHelix>(tilt);
  }
  __builtin_unreachable();
}

template <int kRun>
void add_slices(const SharedMemoryKernel& choice, const PackedCells& cells, const KernelViews& views,
                const KernelVoxels& voxels, Range slices, cudaStream_t stream) {
  if (slices.empty()) return;
  const auto kernel = voxels.weights.is_helix() ? kernel_for<kRun, true>(choice.precision, choice.tilt)
                                                : kernel_for<kRun, false>(choice.precision, choice.tilt);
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
