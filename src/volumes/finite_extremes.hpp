#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "ctrecon/array.hpp"
#include "ctrecon/output.hpp"

namespace ctrecon {

/// The least and the greatest of some values. If none was finite, `least` is above `greatest`.
struct FiniteExtremes {
  /// Widens the extremes to take in those of other values.
  void add(const FiniteExtremes& other) {
    least = std::min(least, other.least);
    greatest = std::max(greatest, other.greatest);
  }

  /// Returns the extremes as a window, which rises even if all values are equal or none is finite.
  VoxelWindow rising_window() const {
    const double low = least <= greatest ? least : 0;
    return {low, greatest > low ? greatest : low + std::max(std::abs(low), 1.0)};
  }

  float least = std::numeric_limits<float>::max();
  float greatest = std::numeric_limits<float>::lowest();
};

inline FiniteExtremes finite_extremes(const float* values, Index count) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  float least = kLargest;
  float greatest = -kLargest;
#pragma omp simd reduction(min : least) reduction(max : greatest)
  for (Index i = 0; i < count; ++i) {
    const bool is_finite = std::abs(values[i]) <= kLargest;
    const float low = is_finite ? values[i] : kLargest;
    const float high = is_finite ? values[i] : -kLargest;
    least = low < least ? low : least;
    greatest = high > greatest ? high : greatest;
  }
  return {least, greatest};
}

}  // namespace ctrecon
