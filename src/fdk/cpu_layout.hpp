#pragma once

// The layout of the filtered views on the CPU. The planner counts their memory from the same numbers.

#include "plan/buffers.hpp"
#include "plan/cuts.hpp"

namespace ctrecon {

/// Zeros surround each filtered view and follow the last one, so that no vector load needs a bounds check.
inline constexpr Index kCpuPadColumns = 3;
inline constexpr Index kCpuPadRows = 2 * kRunLength;
inline constexpr Index kCpuTailFloats = 512;
/// One FFT filters this many rows: each lane of a SIMD vector holds one as its real part and one as its imaginary
/// part.
inline constexpr Index kCpuTransformRows = 16;

/// Returns the number of floats from one detector column to the next. Its even rows and its odd rows each take a
/// whole number of cache lines.
constexpr Index cpu_column_stride(Index height) { return round_up(height + kCpuPadRows, 2 * kRunLength); }

inline Index cpu_texture_floats(const Buffers& buffers) {
  return kCpuPadRows + (buffers.width + 2 * kCpuPadColumns) * cpu_column_stride(buffers.height) * buffers.layers +
         kCpuTailFloats;
}

}  // namespace ctrecon
