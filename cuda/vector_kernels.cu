#include <algorithm>
#include <array>
#include <mutex>

#include "base/box.hpp"
#include "kernel_launch.hpp"
#include "vector_kernels.hpp"

namespace ctrecon::cuda {
namespace {

constexpr int kThreads = 256;
constexpr int kMaxUpdateBlocks = 1 << 20;
constexpr int kReductionBlocks = 1024;

/// Holds one result for each block. It is static, because allocating it would cost more than a small reduction.
__device__ double block_results[kReductionBlocks];

template <class Update>
__global__ void __launch_bounds__(kThreads) update_kernel(const Update update, Index count) {
  for (Index i = Index{blockIdx.x} * kThreads + threadIdx.x; i < count; i += Index{gridDim.x} * kThreads) update(i);
}

__global__ void __launch_bounds__(kThreads) reduce_kernel(const vectors::Reduction reduction, Index count) {
  __shared__ double results[kThreads];
  double result = reduction.initial_value();
#pragma unroll 4
  for (Index i = Index{blockIdx.x} * kThreads + threadIdx.x; i < count; i += Index{kReductionBlocks} * kThreads) {
    result = reduction.join(result, reduction.term(i));
  }
  results[threadIdx.x] = result;
  for (unsigned half = kThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half)
      results[threadIdx.x] = reduction.join(results[threadIdx.x], results[threadIdx.x + half]);
  }
  if (threadIdx.x == 0) block_results[blockIdx.x] = results[0];
}

/// The distances, in values, from one line and from one slice of a dense array to the next.
struct Strides {
  Index line;
  Index slice;
};

/// Each row of a block's threads adds one line at a time.
__global__ void __launch_bounds__(kThreads)
    addition_kernel(const float* from, const Strides from_strides, float* to, const Strides to_strides, Index width,
                    Index height, Index lines) {
  for (Index line = Index{blockIdx.x} * blockDim.y + threadIdx.y; line < lines;
       line += Index{gridDim.x} * blockDim.y) {
    const Index z = line / height;
    const Index y = line - z * height;
    const float* const terms = from + z * from_strides.slice + y * from_strides.line;
    float* const sums = to + z * to_strides.slice + y * to_strides.line;
    for (Index x = threadIdx.x; x < width; x += blockDim.x) sums[x] += terms[x];
  }
}

/// Each block rescales one line at a time.
__global__ void __launch_bounds__(kThreads)
    rescaling_kernel(const Rescaling rescaling, float* values, const Strides strides, Index width, Index height,
                     Index lines) {
  for (Index line = blockIdx.x; line < lines; line += gridDim.x) {
    const Index z = line / height;
    float* const own = values + z * strides.slice + (line - z * height) * strides.line;
    for (Index x = threadIdx.x; x < width; x += kThreads) own[x] = rescaling.of(own[x]);
  }
}

}  // namespace

void enqueue_rescaling(const Box& region, Rescaling rescaling, float* values, const Box& box, cudaStream_t stream) {
  if (region.empty()) return;
  const Index lines = region.y.size() * region.z.size();
  launch_kernel("launching a change of units", rescaling_kernel,
                static_cast<unsigned>(std::min<Index>(lines, kMaxUpdateBlocks)), kThreads, stream, rescaling,
                values + box.offset(region), Strides{box.x.size(), box.x.size() * box.y.size()}, region.x.size(),
                region.y.size(), lines);
}

void enqueue_addition(const Box& region, const float* from, const Box& from_box, float* to, const Box& to_box,
                      cudaStream_t stream) {
  constexpr int kLinesPerBlock = 2;
  const auto strides = [](const Box& box) { return Strides{box.x.size(), box.x.size() * box.y.size()}; };
  const Index lines = region.y.size() * region.z.size();
  const auto blocks = static_cast<unsigned>(std::min<Index>(ceil_div(lines, kLinesPerBlock), kMaxUpdateBlocks));
  launch_kernel("launching an addition", addition_kernel, blocks, dim3(kThreads / kLinesPerBlock, kLinesPerBlock),
                stream, from + from_box.offset(region), strides(from_box), to + to_box.offset(region),
                strides(to_box), region.x.size(), region.y.size(), lines);
}

void enqueue_update(const vectors::Update& update, Index count) {
  const auto blocks = static_cast<unsigned>(std::min<Index>(ceil_div(count, kThreads), kMaxUpdateBlocks));
  std::visit(
      [&](const auto& one) {
        launch_kernel("launching a vector operation", update_kernel<std::decay_t<decltype(one)>>, blocks, kThreads,
                      nullptr, one, count);
      },
      update);
}

double run_reduction(int gpu, const vectors::Reduction& reduction, Index count) {
  static std::array<std::mutex, 64> using_block_results;
  const std::lock_guard lock(using_block_results[gpu % using_block_results.size()]);
  launch_kernel("launching a sum", reduce_kernel, kReductionBlocks, kThreads, nullptr, reduction, count);
  std::array<double, kReductionBlocks> results{};
  check(cudaMemcpyFromSymbol(results.data(), block_results, sizeof results), "computing a vector");
  double result = reduction.initial_value();
  for (const double of_block : results) result = reduction.join(result, of_block);
  return result;
}

}  // namespace ctrecon::cuda
