#pragma once

#include <complex>
#include <span>
#include <vector>

#include "cpu/aligned_floats.hpp"
#include "fdk/cpu_layout.hpp"

namespace ctrecon::cpu {

/// Convolves kCpuTransformRows rows at once, circularly, by FFT. The rows form two halves, which are the real and
/// the imaginary parts of the transforms. The halves do not mix, because the filter's spectrum is real. Each thread
/// needs its own Convolver. Only the constructor allocates.
class Convolver {
 public:
  static constexpr Index kHalfRows = kCpuTransformRows / 2;

  /// The tables of one length of transform.
  struct Plan {
    /// The radix of each pass. Their product is the length.
    std::vector<int> radices;
    /// Element k is exp(-2 pi i k / length).
    std::vector<std::complex<float>> twiddles;
    /// The filter's spectrum, in the order in which the passes leave the frequencies.
    std::vector<float> spectrum;
  };

  /// The spectrum's length must have no prime factor above 5. For filter(), it must also be a multiple of 16.
  explicit Convolver(std::span<const float> spectrum);

  /// Returns the buffer for one of the kHalfRows rows of a half.
  std::span<float> row(Index index) { return {rows_.get() + index * row_pitch(), plan_.spectrum.size()}; }
  /// Copies the rows' buffers into half 0 or 1 of columns().
  void take_rows(Index half);
  /// Filters columns() in place.
  void filter();
  /// Returns the values as [column][half][row].
  const float* columns() const { return columns_.get(); }

 private:
  Index length() const { return std::ssize(plan_.spectrum); }
  /// One more cache line keeps the rows out of each other's cache sets.
  Index row_pitch() const { return round_up(length(), 16) + 16; }

  Plan plan_;
  AlignedFloats rows_;
  AlignedFloats columns_;
};

}  // namespace ctrecon::cpu
