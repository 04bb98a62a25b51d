#pragma once

// Converts samples to line integrals and repairs bad pixels. Both back ends and the chain of corrections compile
// this code.

#include <cfloat>
#include <cmath>

#include "base/float_math.hpp"
#include "ctrecon/array.hpp"

namespace ctrecon {

/// Starved pixels are raised to this transmission, a line integral of 13.8.
inline constexpr float kLeastTransmission = 1e-6F;

/// A repair looks for good pixels up to this many columns and rows away.
inline constexpr int kRepairColumns = 8;
inline constexpr int kRepairRows = 2;

/// Returns the line integral of a count, or NaN if the pixel is dead or the count is not finite.
CTRECON_HOST_DEVICE float line_integral_of(float count, float dark, float gain) {
  const float transmission = (count - dark) * gain;
  const float value = -logarithm(greater(transmission, kLeastTransmission));
  return ((gain != 0) & (fabsf(transmission) <= FLT_MAX)) ? value : NAN;
}

/// Some whole rows of one view. The band must also hold the kRepairRows rows on either side of each requested row,
/// as far as the detector has them. A repair then gives the same value however the job is split.
template <class Sample>
struct SampleBand {
  const Sample* samples;
  int rows;
  int columns;
  /// These members are those of Normalization. The images cover the same rows as the samples, or are null.
  bool take_log;
  float dark;
  float gain;
  const float* dark_image;
  const float* gain_image;

  /// Returns the line integral of a pixel without repair. It is NaN if the pixel is dead or the sample is not
  /// finite.
  CTRECON_HOST_DEVICE float measured(int row, int column) const {
    const Index pixel = Index{row} * columns + column;
    const auto value = static_cast<float>(samples[pixel]);
    if (!take_log) return std::isfinite(value) ? value : NAN;
    return gain_image != nullptr ? line_integral_of(value, dark_image[pixel], gain_image[pixel])
                                 : line_integral_of(value, dark, gain);
  }

  /// Returns the mean of the nearest good pixels to the left, to the right, below and above, weighted by inverse
  /// distance. Where dead lines cross there are no such pixels, and the diagonals are used. If those have no good
  /// pixel either, it returns 0.
  CTRECON_HOST_DEVICE float from_neighbours(int row, int column) const {
    float sum = 0;
    float weights = 0;
    for (int direction = 0; direction < 8 && (direction != 4 || weights == 0); ++direction) {
      const int sign = direction % 2 * 2 - 1;
      const int up = direction < 2 ? 0 : sign;
      const int right = direction / 2 == 1 ? 0 : (direction < 6 ? sign : -sign);
      for (int distance = 1; distance <= (up == 0 ? kRepairColumns : kRepairRows); ++distance) {
        const int at_row = row + up * distance;
        const int at_column = column + right * distance;
        if (at_row < 0 || at_row >= rows || at_column < 0 || at_column >= columns) break;
        const float value = measured(at_row, at_column);
        if (std::isnan(value)) continue;
        sum += value / static_cast<float>(distance);
        weights += 1 / static_cast<float>(distance);
        break;
      }
    }
    return weights > 0 ? sum / weights : 0;
  }

  /// Returns the line integral of a pixel, repaired if necessary. It adds 1 to `non_finite` if the sample was NaN
  /// or infinite although the pixel is not dead.
  CTRECON_HOST_DEVICE float line_integral(int row, int column, int& non_finite) const {
    const float value = measured(row, column);
    if (!std::isnan(value)) return value;
    if (gain_image == nullptr || gain_image[Index{row} * columns + column] != 0) ++non_finite;
    return from_neighbours(row, column);
  }

#ifndef __CUDACC__
  /// Writes the line integrals of a whole row, in a vectorized loop, and then repairs any bad pixels. Returns the
  /// number of samples that were NaN or infinite.
  int line_integrals(int row, float* values) const {
    const Index first = Index{row} * columns;
    int bad = 0;
    const auto fill = [&, own = samples + first, count = columns](auto convert) {
      int found = 0;
#pragma omp simd reduction(| : found)
      for (int i = 0; i < count; ++i) {
        const float value = convert(static_cast<float>(own[i]), i);
        values[i] = value;
        found |= fabsf(value) <= FLT_MAX ? 0 : 1;
      }
      bad = found;
    };
    if (!take_log) {
      fill([](float sample, int /*column*/) { return sample; });
    } else if (gain_image == nullptr) {
      fill([offset = dark, factor = gain](float count, int /*column*/) {
        return line_integral_of(count, offset, factor);
      });
    } else {
      fill([offsets = dark_image + first, factors = gain_image + first](float count, int i) {
        return line_integral_of(count, offsets[i], factors[i]);
      });
    }
    int non_finite = 0;
    for (int i = 0; i < columns && bad != 0; ++i) {
      if (!std::isfinite(values[i])) values[i] = line_integral(row, i, non_finite);
    }
    return non_finite;
  }
#endif
};

}  // namespace ctrecon
