#pragma once

#include <array>
#include <span>

#include "ctrecon/run.hpp"

namespace ctrecon {

/// The ways in which one detector sample can be unfit for the logarithm.
enum class BadSample {
  non_finite,  ///< It was NaN or infinite, and was repaired from its neighbours.
  lost,        ///< It was NaN or infinite, and had no good neighbour.
  dropout,     ///< It was at or below the dark among bright neighbours, and was repaired from them.
  hole,        ///< It lay in a wider block of zeros, far below the dark, and was repaired from its neighbours.
  starved,     ///< It was at or below the dark among dark neighbours, and was raised to a floor.
  saturated,   ///< It was at the top of the detector's range, and was used as it is.
};

inline constexpr int kBadSampleKinds = 6;

/// The number of bad samples of each kind.
struct BadSamples {
  Index& operator[](BadSample kind) { return by_kind[static_cast<int>(kind)]; }
  Index operator[](BadSample kind) const { return by_kind[static_cast<int>(kind)]; }
  BadSamples& operator+=(const BadSamples& other) {
    for (int kind = 0; kind < kBadSampleKinds; ++kind) by_kind[kind] += other.by_kind[kind];
    return *this;
  }
  bool operator==(const BadSamples&) const = default;

  std::array<Index, kBadSampleKinds> by_kind{};
};

/// Tells the user of the bad samples. `rows` holds the counts of each detector row over all views, in which a row
/// has `samples_per_row` samples. A warning depends on single rows and has no number, so that a job gives the same
/// warnings however it is cut into shards.
void notify_of_bad_samples(const NoticeCallback& on_notice, std::span<const BadSamples> rows,
                           Index samples_per_row);

}  // namespace ctrecon
