// The matched adjoints of Joseph's and Siddon's projectors. They follow exactly the rays of the projectors, and add
// them to a patch of voxels in shared memory, without atomics.
//
// A warp owns a patch that is 32 slices thick. Each team of 4 lanes owns 4 of those slices, and takes the rays that
// can meet them, one ray for each lane. The lanes of a team visit its slices in different orders, so at every step
// all 32 lanes are in different slices. Each slice is one bank of shared memory. The lanes therefore have neither
// races nor bank conflicts, and the sums have the same order in every run.

#include "adjoint_kernels.hpp"
#include "geometry/stencil.hpp"
#include "kernel_launch.hpp"

namespace ctrecon::cuda {
namespace {

constexpr unsigned kWholeWarp = ~0U;
constexpr int kSlices = 32;
constexpr int kTeam = 4;

/// The shape of a patch, which is stored as [k][j][slice].
template <int kWidthOfPatch, int kHeightOfPatch>
struct PatchOf {
  static constexpr int kWidth = kWidthOfPatch;
  static constexpr int kHeight = kHeightOfPatch;
  static constexpr int kVoxels = kSlices * kWidth * kHeight;
  static_assert(kVoxels * sizeof(float) <= 48 * 1024, "the shared memory that every card gives a block");

  /// Returns how many patches cover the block along each of its axes. The block's first axis is the main axis.
  static uint3 counts(const Block<float>& voxels) {
    const auto along = [&](int axis, int side) { return static_cast<unsigned>(ceil_div(voxels.size[axis], side)); };
    return {along(0, kSlices), along(1, kWidth), along(2, kHeight)};
  }
};

/// In a larger patch, fewer of the rays miss all voxels, but fewer warps fit on a multiprocessor.
using LargePatch = PatchOf<12, 10>;
/// This patch is used if the voxels would not give each multiprocessor kLeastWarps large patches.
using SmallPatch = PatchOf<5, 4>;
constexpr int kLeastWarps = 6;

constexpr int kLoadThreads = 128;

template <bool kCurved>
__global__ void __launch_bounds__(kLoadThreads)
    load_kernel(Model model, const CTRECON_GRID_CONSTANT BatchRays views, const Block<const float> pixels,
                Ray* rays) {
  const auto number = static_cast<int>(blockIdx.x * kLoadThreads + threadIdx.x);
  const int count = pixels.size[0] * pixels.size[1];
  if (number >= count) return;
  const auto view = static_cast<int>(blockIdx.y);
  const int i = number % pixels.size[0];
  const int j = number / pixels.size[0];
  Ray ray = ray_of<kCurved>(model, views.frame, views.at[view], pixels.first[0] + i, pixels.first[1] + j);
  ray.length *= pixels.at(i, j, view);
  rays[view * count + number] = ray;
}

/// Gives one lane its share of the rays in a window, which is one ray in every kTeam, row by row.
class RayFeed {
 public:
  __device__ RayFeed(const Block<const Ray>& rays, int view, const Window& window, int member)
      : rays_(rays.values), line_(static_cast<int>(rays.stride[1])) {
    const bool empty = window.empty();
    width_ = empty ? 1 : window.column_end - window.column_begin;
    row_ = (view - rays.first[2]) * rays.size[1] + window.row_begin - rays.first[1];
    end_row_ = empty ? row_ : row_ + window.row_end - window.row_begin;
    first_column_ = window.column_begin - rays.first[0];
    row_ += member / width_;
    column_ = member % width_;
    row_step_ = kTeam / width_;
    column_step_ = kTeam % width_;
  }

  __device__ bool done() const { return row_ >= end_row_; }

  /// Returns the next ray, or an arbitrary one once done() is true. Because the load is unconditional, the thread
  /// need not wait for it until the ray is used.
  __device__ Ray next() {
    const auto* const halves =
        reinterpret_cast<const int4*>(rays_ + (done() ? 0 : row_ * line_ + first_column_ + column_));
    const int4 loaded[2] = {__ldg(halves), __ldg(halves + 1)};
    Ray ray;
    memcpy(&ray, loaded, sizeof ray);
    column_ += column_step_;
    row_ += row_step_;
    if (column_ >= width_) {
      column_ -= width_;
      ++row_;
    }
    return ray;
  }

 private:
  const Ray* rays_;
  int line_;
  int width_;
  int first_column_;
  int end_row_;
  int column_;
  int row_;
  int column_step_;
  int row_step_;
};

/// Addresses are kept in bytes, which saves the inner loop a shift for each row.
constexpr unsigned kFloatSize = sizeof(float);
__device__ __forceinline__ unsigned shared_address(const float* floats) {
  return static_cast<unsigned>(__cvta_generic_to_shared(floats));
}
__device__ __forceinline__ float* shared_floats(unsigned address) {
  return static_cast<float*>(__cvta_shared_to_generic(address));
}

/// Adds each lane's ray to the patch, whose slice 0 is `first_slice`. All lanes must call it together.
template <class Patch, Model kModel, bool kPartial>
__device__ __forceinline__ void add_ray(const Ray& ray, RayStart start, int first_slice, float* patch) {
  const Stencil<kModel, kPartial> stencil(ray);
  const auto lane = static_cast<int>(threadIdx.x);
  const int first_row = stencil.rows_swapped() ? 1 : 0;
  const int to_second = (stencil.rows_swapped() ? -Patch::kWidth : Patch::kWidth) * kSlices;
#pragma unroll
  for (int step = 0; step < kTeam; ++step) {
    const int bank = lane ^ step;
    const int slice = first_slice + bank;
    const Square square = stencil.at(slice, kPartial ? start.cover(slice, ray.heading) : 1);
    const auto below = [](int index, unsigned end) { return static_cast<unsigned>(index) < end; };
    const bool left = below(square.j, Patch::kWidth);
    const bool right = below(square.j + 1, Patch::kWidth);
    const bool first = below(square.k + first_row, Patch::kHeight);
    const bool second = below(square.k + 1 - first_row, Patch::kHeight);
    const bool inside[4] = {left && first, right && first, left && second, right && second};
    // The address is unsigned, because it may wrap around for a ray outside the patch.
    const unsigned at = shared_address(patch) + kFloatSize * bank +
                        static_cast<unsigned>(square.j) * (kSlices * kFloatSize) +
                        static_cast<unsigned>(square.k + first_row) * (Patch::kWidth * kSlices * kFloatSize);
    float* const rows[2] = {shared_floats(at), shared_floats(at + to_second * kFloatSize)};
    float* const voxels[4] = {rows[0], rows[0] + kSlices, rows[1], rows[1] + kSlices};
    const float weights[4] = {square.first[0], square.first[1], square.second[0], square.second[1]};
    // The four voxels are distinct, so all loads can come before the stores.
    float sums[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (inside[i]) sums[i] = *voxels[i];
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (inside[i]) *voxels[i] = sums[i] + weights[i] * ray.length;
    }
    __syncwarp();
  }
}

/// Adds the patch to the voxels. The additions are atomic only so that no thread waits for the old value.
template <class Patch>
__device__ __forceinline__ void add_patch(const float* patch, const int (&corner)[3], const Block<float>& voxels) {
  const bool slices_are_x = voxels.stride[0] == 1;
#pragma unroll 4
  for (auto n = static_cast<int>(threadIdx.x); n < Patch::kVoxels; n += kSlices) {
    const int slice = slices_are_x ? n % kSlices : n / Patch::kWidth % kSlices;
    const int j = slices_are_x ? n / kSlices % Patch::kWidth : n % Patch::kWidth;
    const int k = n / (kSlices * Patch::kWidth);
    if (corner[0] + slice < voxels.size[0] && corner[1] + j < voxels.size[1] && corner[2] + k < voxels.size[2]) {
      atomicAdd(&voxels.at(corner[0] + slice, corner[1] + j, corner[2] + k),
                patch[(k * Patch::kWidth + j) * kSlices + slice]);
    }
  }
}

/// The first axis of `voxels` is the main axis. `patches` is the number of patches along each axis.
template <class Patch, Model kModel, bool kPartial>
__global__ void __launch_bounds__(kSlices)
    spread_kernel(const Block<const Ray> rays, const CTRECON_GRID_CONSTANT AdjointViews views,
                  const Block<float> voxels, uint3 patches) {
  __shared__ float patch[Patch::kVoxels];
  const auto lane = static_cast<int>(threadIdx.x);
  const int corner[3] = {static_cast<int>(blockIdx.x % patches.x) * kSlices,
                         static_cast<int>(blockIdx.x / patches.x % patches.y) * Patch::kWidth,
                         static_cast<int>(blockIdx.x / patches.x / patches.y) * Patch::kHeight};
  using Weights = Stencil<kModel, kPartial>;
  // A ray must meet the box from `low` to `high` to add to one of the team's voxels.
  const int team_corner[3] = {corner[0] + lane / kTeam * kTeam, corner[1], corner[2]};
  float low[3];
  float high[3];
#pragma unroll
  for (int axis = 0; axis < 3; ++axis) {
    const int turned = axis == views.axis ? 0 : (axis == across(views.axis, 0) ? 1 : 2);
    const float reach = kPartial ? kRayReach : (turned == 0 ? Weights::kReachAlong : Weights::kReachAcross);
    const int begin = pick(team_corner, turned);
    const int end = min(begin + pick({kTeam, Patch::kWidth, Patch::kHeight}, turned), pick(voxels.size, turned));
    low[axis] = static_cast<float>(pick(voxels.first, turned) + begin) - reach;
    high[axis] = static_cast<float>(pick(voxels.first, turned) + end - 1) + reach;
  }

  bool touched = false;
  for (int number = 0; number < views.count; ++number) {
    const AdjointViews::View& view = views.at[number];
    const Window window = team_corner[0] < voxels.size[0] ? view.shadow.window(low, high, view.pixels) : Window{};
    if (__all_sync(kWholeWarp, window.empty())) continue;
    if (!touched) {
      for (int n = lane; n < Patch::kVoxels; n += kSlices) patch[n] = 0;
      __syncwarp();
      touched = true;
    }
    RayFeed feed(rays, view.index, window, lane % kTeam);
    bool more = !feed.done();
    for (Ray coming = feed.next(); __any_sync(kWholeWarp, more);) {
      Ray ray = coming;
      // A ray with another main axis, or one past the end of the feed, is moved far away from the patch.
      ray.count_from(more && ray.axis == views.axis ? voxels.first[1] + corner[1] : 1 << 30,
                     voxels.first[2] + corner[2]);
      more = !feed.done();
      coming = feed.next();
      add_ray<Patch, kModel, kPartial>(ray, view.start, voxels.first[0] + corner[0], patch);
    }
  }
  if (touched) add_patch<Patch>(patch, corner, voxels);
}

template <class Patch, bool kPartial>
auto kernel_for(Model model) {
  switch (model) {
    case Model::interpolated: return spread_kernel<Patch, Model::interpolated, kPartial>;
    case Model::siddon: return spread_kernel<Patch, Model::siddon, kPartial>;
    case Model::footprint: break;  // This model has kernels of its own.
  }
  __builtin_unreachable();
}

template <class Patch>
void spread_in(Model model, const Block<const Ray>& rays, const AdjointViews& views, const Block<float>& voxels,
               cudaStream_t stream) {
  const uint3 patches = Patch::counts(voxels);
  launch_kernel("launching the adjoint",
                views.start_near ? kernel_for<Patch, true>(model) : kernel_for<Patch, false>(model),
                patches.x * patches.y * patches.z, kSlices, stream, rays, views, voxels, patches);
}

}  // namespace

void load_rays(Model model, const BatchRays& views, const Block<const float>& pixels, Ray* rays,
               cudaStream_t stream) {
  const dim3 blocks(ceil_div(Index{pixels.size[0]} * pixels.size[1], kLoadThreads), pixels.size[2]);
  launch_kernel("launching the setup of the rays",
                views.frame.curvature != 0 ? load_kernel<true> : load_kernel<false>, blocks, kLoadThreads, stream,
                model, views, pixels, rays);
}

void spread_rays(Model model, const Block<const Ray>& rays, const AdjointViews& views, const Block<float>& voxels,
                 Index multiprocessors, cudaStream_t stream) {
  const Block<float> turned = voxels.along(views.axis);
  const uint3 patches = LargePatch::counts(turned);
  const bool fills_the_card = Index{patches.x} * patches.y * patches.z >= kLeastWarps * multiprocessors;
  (fills_the_card ? spread_in<LargePatch> : spread_in<SmallPatch>)(model, rays, views, turned, stream);
}

}  // namespace ctrecon::cuda
