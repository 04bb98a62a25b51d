#pragma once

#include <array>

#include "ctrecon/run.hpp"

namespace ctrecon {

/// The ways in which one detector sample can be unfit for the logarithm.
enum class BadSample {
  non_finite,  ///< It was NaN or infinite, and was repaired from its neighbours.
  lost,        ///< It was NaN or infinite, and had no good neighbour.
  dropout,     ///< It was at or below the dark among bright neighbours, and was repaired from them.
  starved,     ///< It was at or below the dark among dark neighbours, and was raised to a floor.
  saturated,   ///< It was at the top of the detector's range, and was used as it is.
};

inline constexpr int kBadSampleKinds = 5;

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

/// Tells the user of the bad samples among `samples_read` samples, with one message for each kind that occurred.
void notify_of_bad_samples(const NoticeCallback& on_notice, const BadSamples& bad, Index samples_read);

}  // namespace ctrecon
