#pragma once

// An object that overfills a row would end at the detector's edge in a step, which the ramp filter turns into a
// bright rim. So each row goes on as the shadow of a uniform cylinder about the axis would. The square of such a
// shadow is the parabola k (R^2 - s^2), and its radius R follows from the row's edge and its mean square.

#include "base/float_math.hpp"

namespace ctrecon {

/// A row is judged from these few of its columns: kEdgeProbes at each edge, and then the rest spread evenly.
inline constexpr int kProbes = 64;
inline constexpr int kEdgeProbes = 4;

CTRECON_HOST_DEVICE int probe_column(int probe, int columns) {
  constexpr int kSpread = kProbes - 2 * kEdgeProbes;
  if (probe >= 2 * kEdgeProbes) return (2 * (probe - 2 * kEdgeProbes) + 1) * columns / (2 * kSpread);
  // On a small detector the mean of several columns would lie too far from the edge.
  const int width = columns >= 64 * kEdgeProbes ? kEdgeProbes : 1 + columns / 128;
  const int inward = probe % kEdgeProbes * width / kEdgeProbes;
  return probe < kEdgeProbes ? inward : columns - 1 - inward;
}

/// Over a row's probes.
struct ProbeSums {
  float edges[2];
  float squares;

  CTRECON_HOST_DEVICE void add(int probe, float value) {
    edges[0] += probe < kEdgeProbes ? value : 0;
    edges[1] += probe >= kEdgeProbes && probe < 2 * kEdgeProbes ? value : 0;
    squares += probe >= 2 * kEdgeProbes ? value * value : 0;
  }
};

/// A row beyond one of its edges. Lengths are columns.
struct Tail {
  float edge;    ///< the line integral there
  float reach;   ///< from the axis to the edge
  float length;  ///< from the edge to where it ends

  /// For 0 < distance < length.
  CTRECON_HOST_DEVICE float at(float distance) const {
    return edge * sqrtf((length - distance) * (2 * reach + length + distance) / (length * (2 * reach + length)));
  }
};

struct Extension {
  float reach[2] = {};  ///< to the first and to the last column
  float longest = 0;    ///< 0 extends nothing

  CTRECON_HOST_DEVICE Tail tail(const ProbeSums& sums, int side) const {
    const float edge = (side == 0 ? sums.edges[0] : sums.edges[1]) / kEdgeProbes;
    const float own_reach = side == 0 ? reach[0] : reach[1];
    if (!(sums.squares > 0)) return {};
    // With x = reach / R, edge^2 / mean square = (1 - x^2) / (1 - x^2 / 3).
    const float ratio = edge * edge / (sums.squares / (kProbes - 2 * kEdgeProbes));
    if (!(ratio < 1)) return {edge, own_reach, longest};
    return {edge, own_reach, lesser(own_reach * (sqrtf((1 - ratio / 3) / (1 - ratio)) - 1), longest)};
  }
};

}  // namespace ctrecon
