#pragma once

// A helper for kernels that work along rows. blockIdx.y selects a stretch of kStretch values, which the block's
// threads share.

namespace ctrecon::cuda {

inline constexpr int kStretchThreads = 256;
inline constexpr int kStretchTurns = 4;
inline constexpr int kStretch = kStretchTurns * kStretchThreads;

/// Returns the index in the row that this thread takes in one of its turns.
__device__ __forceinline__ int index_in_stretch(int turn) {
  return static_cast<int>(blockIdx.y * kStretch + turn * kStretchThreads + threadIdx.x);
}

/// Calls step(i) for this thread's share of the row's `values`.
template <class Step>
__device__ __forceinline__ void for_each_in_stretch(int values, Step step) {
#pragma unroll
  for (int turn = 0; turn < kStretchTurns; ++turn) {
    if (const int i = index_in_stretch(turn); i < values) step(i);
  }
}

}  // namespace ctrecon::cuda
