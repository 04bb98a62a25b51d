#pragma once

// Converts samples to line integrals and repairs bad pixels. FDK's filter and the stage of line integrals both
// compile this code, on both back ends.

#include <cfloat>
#include <cmath>
#include <type_traits>

#include "base/float_math.hpp"
#include "engine/bad_samples.hpp"

namespace ctrecon {

/// No transmission is taken to be lower than this, which is a line integral of 13.8.
inline constexpr float kLeastTransmission = 1e-6F;
/// Samples whose open beam is at least 32 are taken to be in units of counts. This is the gain at that limit.
inline constexpr float kGreatestGainOfCounts = 1.0F / 32;

/// A repair looks for good pixels up to this many columns and rows away.
inline constexpr int kRepairColumns = 8;
inline constexpr int kRepairRows = 2;

/// The numbers that turn a sample into the line integral -log((sample - dark) * gain).
struct SampleScale {
  /// If this is false, the samples are line integrals already.
  bool take_log = false;
  /// `dark` and `gain` apply to every pixel, unless the scan has a dark and a gain image.
  float dark = 0;
  float gain = 1;
  /// The signal in counts to which a starved sample is raised. The logarithm of 0 counts does not exist, and half a
  /// count is the value with the least bias.
  float floor = 0.5F;
  /// A sample at or above this value is saturated.
  float saturation = INFINITY;
};

/// The line integral of a pixel whose sample could not be used as it is.
struct RepairedSample {
  float line_integral;
  BadSample kind;
  /// A dead pixel is repaired in every view, and is not counted as a bad sample.
  bool is_dead_pixel;
};

/// Some whole rows of one view. The band must also hold the kRepairRows rows on either side of each requested row,
/// as far as the detector has them. A repair then gives the same value however the job is split.
template <class Sample>
struct SampleBand {
  const Sample* samples;
  int rows;
  int columns;
  SampleScale scale;
  /// The images cover the same rows as the samples, or are null. A gain of 0 marks a dead pixel.
  const float* dark_image;
  const float* gain_image;

  /// Returns the line integral of a count. It is NaN if the pixel is dead, or the count is not finite or starved.
  static CTRECON_HOST_DEVICE float line_integral_of(float count, float dark, float gain, float floor) {
    const float transmission = (count - dark) * gain;
    // A whole number of counts that lies a fraction above the mean dark holds no photon either. Adding 2^23 rounds
    // a small float to a whole number.
    constexpr float kRounder = 8388608;
    const bool is_whole = std::is_integral_v<Sample> || (count + kRounder) - kRounder == count;
    const bool is_starved =
        (transmission <= 0) | (is_whole & (gain <= kGreatestGainOfCounts) & (count - dark < floor));
    const float value = -logarithm(greater(transmission, kLeastTransmission));
    return (!is_starved & (transmission <= FLT_MAX)) ? value : NAN;
  }

  /// A pixel's sample, with its dark and its gain.
  struct Reading {
    float sample;
    float dark;
    float gain;
  };

  CTRECON_HOST_DEVICE Reading read(int row, int column) const {
    return {sample(row, column), dark(row, column), gain(row, column)};
  }

  /// Returns the line integral of a pixel, or NaN if it needs repaired().
  CTRECON_HOST_DEVICE float measured(const Reading& pixel) const {
    if (!scale.take_log) return std::isfinite(pixel.sample) ? pixel.sample : NAN;
    return line_integral_of(pixel.sample, pixel.dark, pixel.gain, scale.floor);
  }
  CTRECON_HOST_DEVICE float measured(int row, int column) const { return measured(read(row, column)); }

  /// Returns the line integral of a pixel for which measured() is NaN.
  CTRECON_HOST_DEVICE RepairedSample repaired(int row, int column) const {
    const Neighbourhood around = neighbourhood(row, column);
    if (is_starved(row, column)) {
      if (around.has_good && is_dropout(row, column)) return {around.mean, BadSample::dropout, false};
      // No lack of photons takes a pixel from a high dark level down to 0.
      constexpr float kHighDark = 32;
      if (around.has_good && sample(row, column) <= 0 && dark(row, column) >= kHighDark)
        return {around.mean, BadSample::hole, false};
      return {floor_at(row, column, around), BadSample::starved, false};
    }
    const bool is_dead = scale.take_log && gain(row, column) == 0;
    if (around.has_good) return {around.mean, BadSample::non_finite, is_dead};
    if (around.starved_gain > 0) return {floor_for(around.starved_gain), BadSample::non_finite, is_dead};
    return {0, BadSample::lost, is_dead};
  }

#ifdef __CUDACC__
  /// Returns the line integral of a pixel, and calls `count` with its BadSample if it is one. `pixel` must be
  /// read(row, column), which lets a thread start all its reads before it waits for the first.
  template <class Count>
  __device__ __forceinline__ float line_integral(const Reading& pixel, int row, int column, Count count) const {
    const float value = measured(pixel);
    if (!isnan(value)) {
      if (pixel.sample >= scale.saturation) count(BadSample::saturated);
      return value;
    }
    const RepairedSample repair = repaired_out_of_line(*this, row, column);
    if (!repair.is_dead_pixel) count(repair.kind);
    return repair.line_integral;
  }

  /// Repairs are rare, and inlining would copy their code into every unrolled step of a kernel.
  static __device__ __noinline__ RepairedSample repaired_out_of_line(const SampleBand band, int row, int column) {
    return band.repaired(row, column);
  }
#else
  /// Writes the line integrals of a whole row, in a vectorized loop, and then repairs any bad pixels.
  BadSamples line_integrals(int row, float* values) const {
    const Index first = Index{row} * columns;
    BadSamples bad;
    int needs_repair = 0;
    const auto fill = [&, own = samples + first, count = columns, saturation = scale.saturation](auto convert) {
      int found = 0;
      int saturated = 0;
#pragma omp simd reduction(| : found) reduction(+ : saturated)
      for (int i = 0; i < count; ++i) {
        const auto stored = static_cast<float>(own[i]);
        const float value = convert(stored, i);
        values[i] = value;
        const int is_good = fabsf(value) <= FLT_MAX ? 1 : 0;
        found |= 1 - is_good;
        saturated += stored >= saturation ? is_good : 0;
      }
      needs_repair = found;
      bad[BadSample::saturated] = saturated;
    };
    if (!scale.take_log) {
      fill([](float stored, int /*column*/) { return stored; });
    } else if (gain_image == nullptr) {
      fill([own = scale](float count, int /*column*/) {
        return line_integral_of(count, own.dark, own.gain, own.floor);
      });
    } else {
      fill([darks = dark_image + first, gains = gain_image + first, floor = scale.floor](float count, int i) {
        return line_integral_of(count, darks[i], gains[i], floor);
      });
    }
    for (int i = 0; i < columns && needs_repair != 0; ++i) {
      if (std::isfinite(values[i])) continue;
      const RepairedSample repair = repaired(row, i);
      values[i] = repair.line_integral;
      if (!repair.is_dead_pixel) ++bad[repair.kind];
    }
    return bad;
  }
#endif

  // The remaining members serve those above.

  struct Neighbourhood {
    bool has_good;
    /// The mean line integral of the nearest good pixels, if there are any.
    float mean;
    /// The gain of a starved neighbour, or 0 if there is none.
    float starved_gain;
  };

  CTRECON_HOST_DEVICE Index pixel(int row, int column) const { return Index{row} * columns + column; }
  CTRECON_HOST_DEVICE float sample(int row, int column) const {
    return static_cast<float>(samples[pixel(row, column)]);
  }
  CTRECON_HOST_DEVICE float dark(int row, int column) const {
    return gain_image != nullptr ? dark_image[pixel(row, column)] : scale.dark;
  }
  CTRECON_HOST_DEVICE float gain(int row, int column) const {
    return gain_image != nullptr ? gain_image[pixel(row, column)] : scale.gain;
  }
  CTRECON_HOST_DEVICE bool holds(int row, int column) const {
    return row >= 0 && row < rows && column >= 0 && column < columns;
  }

  /// Tells a starved sample from a dead pixel and from NaN or infinity, given that measured() is NaN.
  CTRECON_HOST_DEVICE bool is_starved(int row, int column) const {
    return scale.take_log && gain(row, column) != 0 &&
           fabsf((sample(row, column) - dark(row, column)) * gain(row, column)) <= FLT_MAX;
  }

  /// Finds the nearest good pixels to the left, to the right, below and above, and weights them by inverse
  /// distance. Where dead lines cross there are no such pixels, and the diagonals are used.
  CTRECON_HOST_DEVICE Neighbourhood neighbourhood(int row, int column) const {
    float sum = 0;
    float weights = 0;
    float starved_gain = 0;
    for (int direction = 0; direction < 8 && (direction != 4 || weights == 0); ++direction) {
      const int sign = direction % 2 * 2 - 1;
      const int up = direction < 2 ? 0 : sign;
      const int right = direction / 2 == 1 ? 0 : (direction < 6 ? sign : -sign);
      for (int distance = 1; distance <= (up == 0 ? kRepairColumns : kRepairRows); ++distance) {
        const int at_row = row + up * distance;
        const int at_column = column + right * distance;
        if (!holds(at_row, at_column)) break;
        const float value = measured(at_row, at_column);
        if (std::isnan(value)) {
          if (starved_gain == 0 && is_starved(at_row, at_column)) starved_gain = gain(at_row, at_column);
          continue;
        }
        sum += value / static_cast<float>(distance);
        weights += 1 / static_cast<float>(distance);
        break;
      }
    }
    return {weights > 0, weights > 0 ? sum / weights : 0, starved_gain};
  }

  /// Returns whether a sample at or below the dark is a fault of the detector, and not the shadow of a dense part.
  CTRECON_HOST_DEVICE bool is_dropout(int row, int column) const {
    // Where 10 photons are expected, none arrives with a probability of 5e-5.
    constexpr float kBrightCounts = 10;
    constexpr float kBrightTransmission = 0.02F;
    const float own_gain = gain(row, column);
    const float darkest =
        -logarithm(own_gain <= kGreatestGainOfCounts ? kBrightCounts * own_gain : kBrightTransmission);
    return lies_in_narrow_gap(row, column, 0, darkest) || lies_in_narrow_gap(row, column, 1, darkest);
  }

  /// Returns whether a pixel lies in a gap of at most 3 pixels, between two whose line integrals are at most
  /// `darkest`. `up` is 0 to look along the row, and 1 to look along the column. At the detector's border, one such
  /// neighbour suffices.
  CTRECON_HOST_DEVICE bool lies_in_narrow_gap(int row, int column, int up, float darkest) const {
    constexpr int kWidestGap = 3;
    const int reach = up != 0 ? kRepairRows : kWidestGap;
    int gap = 1;
    int borders = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
      for (int distance = 1;; ++distance, ++gap) {
        if (distance > reach) return false;
        const int at_row = row + up * sign * distance;
        const int at_column = column + (1 - up) * sign * distance;
        if (!holds(at_row, at_column)) {
          ++borders;
          break;
        }
        const float value = measured(at_row, at_column);
        if (value <= darkest) break;
        if (!std::isnan(value)) return false;
      }
    }
    return borders < 2 && gap <= kWidestGap;
  }

  /// Returns the line integral at the floor, for a pixel of the given gain whose neighbours are all starved.
  CTRECON_HOST_DEVICE float floor_for(float own_gain) const {
    const float transmission = own_gain <= kGreatestGainOfCounts ? scale.floor * own_gain : 0;
    return -logarithm(greater(transmission, kLeastTransmission));
  }

  /// Returns the line integral of a starved pixel. A transmission does not say how much one count is, so the faint
  /// signal of the neighbours stands for it.
  CTRECON_HOST_DEVICE float floor_at(int row, int column, const Neighbourhood& around) const {
    const float own_gain = gain(row, column);
    return own_gain > kGreatestGainOfCounts && around.has_good ? around.mean - logarithm(scale.floor)
                                                               : floor_for(own_gain);
  }
};

}  // namespace ctrecon
