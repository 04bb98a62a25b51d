// Clears the voxels that some view misses. The host decides which they are, so the mask is the same as on the CPU.

#include "backproject.hpp"
#include "kernel_launch.hpp"

namespace ctrecon::cuda {
namespace {

constexpr int kLineThreads = 256;
/// The spans of this many lines fit a kernel's parameters, so they need no device memory.
constexpr int kSpansPerLaunch = 480;

/// For each line, the first voxel that is kept and the one after the last, counted from the start of the line.
struct LineSpans {
  int begin[kSpansPerLaunch];
  int end[kSpansPerLaunch];
};

/// Each block takes one line of `width` voxels. The lines lie `line` floats apart.
__global__ void __launch_bounds__(kLineThreads)
    clear_lines(float* values, Index line, int width, const CTRECON_GRID_CONSTANT LineSpans spans) {
  float* const own = values + blockIdx.x * line;
  for (auto x = static_cast<int>(threadIdx.x); x < width; x += kLineThreads) {
    if (x < spans.begin[blockIdx.x] || x >= spans.end[blockIdx.x]) own[x] = 0;
  }
}

}  // namespace

void clear_outside_spans(float* values, Index line, Range x, const std::vector<Range>& spans, cudaStream_t stream) {
  const auto lines = static_cast<Index>(spans.size());
  for (Index first = 0; first < lines; first += kSpansPerLaunch) {
    const Index count = std::min<Index>(kSpansPerLaunch, lines - first);
    LineSpans own{};
    for (Index i = 0; i < count; ++i) {
      own.begin[i] = static_cast<int>(spans[first + i].begin - x.begin);
      own.end[i] = static_cast<int>(spans[first + i].end - x.begin);
    }
    launch_kernel("launching the mask", clear_lines, static_cast<unsigned>(count), kLineThreads, stream,
                  values + first * line, line, static_cast<int>(x.size()), own);
  }
}

}  // namespace ctrecon::cuda
