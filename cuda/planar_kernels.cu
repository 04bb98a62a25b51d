#include "kernel_launch.hpp"
#include "planar_kernels.hpp"

namespace ctrecon::cuda {
namespace {

constexpr unsigned kThreads = 256;

/// A warp of a projection takes 32 columns of one view. A warp of a backprojection takes 16 x 2 voxels, whose rays
/// lie closer together than those of a single line do.
template <class Function>
constexpr unsigned kBlockWidth = 32;
template <Model kModel, int kQuads>
constexpr unsigned kBlockWidth<BackprojectPlanes<kModel, kQuads>> = 16;
template <int kQuads>
constexpr unsigned kBlockWidth<BackprojectFans<kQuads>> = 16;

/// blockIdx.x counts through the blocks of one layer of elements, line by line, and blockIdx.y is the layer.
template <class Function>
__global__ void __launch_bounds__(kThreads)
    planar_kernel(const CTRECON_GRID_CONSTANT Function function, const int2 size, const unsigned across) {
  const auto i = static_cast<int>(blockIdx.x % across * blockDim.x + threadIdx.x);
  const auto j = static_cast<int>(blockIdx.x / across * blockDim.y + threadIdx.y);
  if (i < size.x && j < size.y) function(i, j, static_cast<int>(blockIdx.y));
}

}  // namespace

void run_planar_function(const Shape& elements, const PlanarFunction& function, cudaStream_t stream) {
  std::visit(
      [&]<class Function>(const Function& own) {
        const dim3 threads(kBlockWidth<Function>, kThreads / kBlockWidth<Function>);
        const auto across = static_cast<unsigned>(ceil_div(elements[2], threads.x));
        const dim3 blocks(across * static_cast<unsigned>(ceil_div(elements[1], threads.y)),
                          static_cast<unsigned>(elements[0]));
        launch_kernel("launching a kernel for 2D slices", planar_kernel<Function>, blocks, threads, stream, own,
                      int2{static_cast<int>(elements[2]), static_cast<int>(elements[1])}, across);
      },
      function);
}

}  // namespace ctrecon::cuda
