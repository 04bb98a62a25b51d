#include "kernel_launch.hpp"
#include "stage_kernels.hpp"

namespace ctrecon::cuda {
namespace {

constexpr int kRowThreads = 256;

/// blockIdx.x counts through the blocks of one view, row by row, and blockIdx.y is the view.
template <class Function>
__global__ void __launch_bounds__(kRowThreads) row_kernel(const CTRECON_GRID_CONSTANT Function function,
                                                          const int3 first, const int2 end, const unsigned across) {
  const int x = first.x + static_cast<int>(blockIdx.x % across * blockDim.x + threadIdx.x);
  const int row = first.y + static_cast<int>(blockIdx.x / across * blockDim.y + threadIdx.y);
  if (x < end.x && row < end.y) function(RowSpan{x, x + 1, row, first.z + static_cast<int>(blockIdx.y)});
}

}  // namespace

void run_row_function(const Box& box, const RowFunction& function, cudaStream_t stream) {
  constexpr Index kMostViews = 65535;
  if (box.empty()) return;
  // A narrow box gets tall blocks, so that no thread is idle.
  unsigned width = 64;
  while (width / 2 >= box.x.size()) width /= 2;
  const dim3 threads(width, kRowThreads / width);
  const auto across = static_cast<unsigned>(ceil_div(box.x.size(), threads.x));
  const int2 end{static_cast<int>(box.x.end), static_cast<int>(box.y.end)};
  for (Index view = box.z.begin; view < box.z.end; view += kMostViews) {
    const dim3 blocks(across * static_cast<unsigned>(ceil_div(box.y.size(), threads.y)),
                      static_cast<unsigned>(std::min(box.z.end - view, kMostViews)));
    const int3 first{static_cast<int>(box.x.begin), static_cast<int>(box.y.begin), static_cast<int>(view)};
    std::visit(
        [&]<class Function>(const Function& own) {
          launch_kernel("launching a correction", row_kernel<Function>, blocks, threads, stream, own, first, end,
                        across);
        },
        function);
  }
}

}  // namespace ctrecon::cuda
