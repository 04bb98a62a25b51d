#pragma once

// Extends truncated rows before the ramp filter. If the object is wider than the detector, a row ends in a step,
// which the filter turns into a bright rim. Each row is therefore continued as the projection of a uniform cylinder
// about the axis would continue. The square of that projection is the parabola k (R^2 - s^2) in the distance s from
// the axis. The radius R follows from the row's value at the edge and from its mean square.

#include "base/float_math.hpp"

namespace ctrecon {

/// The extension samples each row at kProbes columns, called probes. The first kEdgeProbes lie at the first edge,
/// as many lie at the last edge, and the rest are spread evenly.
inline constexpr int kProbes = 64;
inline constexpr int kEdgeProbes = 4;

CTRECON_HOST_DEVICE int probe_column(int probe, int columns) {
  constexpr int kSpread = kProbes - 2 * kEdgeProbes;
  if (probe >= 2 * kEdgeProbes) return (2 * (probe - 2 * kEdgeProbes) + 1) * columns / (2 * kSpread);
  // A small detector uses fewer distinct columns, because their mean would lie too far from the edge.
  const int width = columns >= 64 * kEdgeProbes ? kEdgeProbes : 1 + columns / 128;
  const int inward = probe % kEdgeProbes * width / kEdgeProbes;
  return probe < kEdgeProbes ? inward : columns - 1 - inward;
}

/// Sums over the probes of one row: of the values at each edge, and of the squares of the other values.
struct ProbeSums {
  float edges[2];
  float squares;

  CTRECON_HOST_DEVICE void add(int probe, float value) {
    edges[0] += probe < kEdgeProbes ? value : 0;
    edges[1] += probe >= kEdgeProbes && probe < 2 * kEdgeProbes ? value : 0;
    squares += probe >= 2 * kEdgeProbes ? value * value : 0;
  }
};

/// The continuation of a row beyond one of its edges. All lengths are in columns.
struct Tail {
  float edge;    ///< the line integral at the edge
  float reach;   ///< from the axis to the edge
  float length;  ///< from the edge to where the continuation reaches 0

  /// Returns the line integral at `distance` from the edge, for 0 < distance < length.
  CTRECON_HOST_DEVICE float at(float distance) const {
    return edge * sqrtf((length - distance) * (2 * reach + length + distance) / (length * (2 * reach + length)));
  }
};

struct Extension {
  float reach[2] = {};  ///< columns from the axis to the first and to the last edge
  float longest = 0;    ///< the longest tail in columns; 0 turns the extension off

  /// `side` is 0 for the edge at the first column, and 1 for the edge at the last.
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
