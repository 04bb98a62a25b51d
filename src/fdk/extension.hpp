#pragma once

// Extends rows before the ramp filter, which would turn a step at a row's end into a rim. If the object is wider
// than the detector, the row is continued as the projection of a uniform cylinder about the axis would continue.
// The square of that projection is the parabola k (R^2 - s^2) in the distance s from the axis. The radius R follows
// from the row's value at the edge and from its mean square.
//
// A row may also end in air that does not read 0, because the beam differs from the flat. Such an edge is negative,
// or it is low and level, and the row is continued at that level.

#include "base/float_math.hpp"
#include "fdk/pixel.hpp"

namespace ctrecon {

/// The extension samples each row at kProbes columns, called probes. They begin with four groups of kEdgeProbes: at
/// the first edge, at the last edge, and probe_inset() columns inside each of those. The rest are spread evenly.
inline constexpr int kProbes = 64;
inline constexpr int kEdgeProbes = 4;
inline constexpr int kEdgeGroups = 4;
inline constexpr int kSpreadProbes = kProbes - kEdgeGroups * kEdgeProbes;

CTRECON_HOST_DEVICE int probe_inset(int columns) { return columns > 1 ? 1 + columns / 64 : 0; }

CTRECON_HOST_DEVICE int probe_column(int probe, int columns) {
  const int group = probe / kEdgeProbes;
  if (group >= kEdgeGroups) return (2 * (probe - kEdgeGroups * kEdgeProbes) + 1) * columns / (2 * kSpreadProbes);
  // A small detector uses fewer distinct columns, because their mean would lie too far from the edge.
  const int width = columns >= 64 * kEdgeProbes ? kEdgeProbes : 1 + columns / 128;
  const int inward = probe % kEdgeProbes * width / kEdgeProbes + group / 2 * probe_inset(columns);
  return group % 2 == 0 ? inward : columns - 1 - inward;
}

/// Sums over the probes of one row: of the values in each group near an edge, and of the squares of the others.
struct ProbeSums {
  float edges[kEdgeGroups];
  float squares;

  CTRECON_HOST_DEVICE void add(int probe, float value) {
    for (int group = 0; group < kEdgeGroups; ++group) edges[group] += probe / kEdgeProbes == group ? value : 0;
    squares += probe / kEdgeProbes >= kEdgeGroups ? value * value : 0;
  }
};

/// The continuation of a row beyond one of its edges. All lengths are in columns.
struct Tail {
  float edge;       ///< the line integral at the edge
  float reach;      ///< from the axis to the edge
  float curvature;  ///< 1 / (R^2 - reach^2) for a cylinder of radius R; 0 keeps the tail level
  float length;     ///< from the edge to where the tail reaches 0, or is cut off

  /// Returns the line integral at `distance` from the edge, for 0 < distance < length.
  CTRECON_HOST_DEVICE float at(float distance) const {
    return edge * sqrtf(greater(1 - curvature * distance * (2 * reach + distance), 0));
  }
};

struct Extension {
  float reach[2] = {};  ///< columns from the axis to the first and to the last edge
  float longest = 0;    ///< the longest tail in columns; 0 turns the extension off
  float inset = 0;      ///< probe_inset()

  /// `side` is 0 for the edge at the first column, and 1 for the edge at the last.
  CTRECON_HOST_DEVICE Tail tail(const ProbeSums& sums, int side) const {
    const float edge = (side == 0 ? sums.edges[0] : sums.edges[1]) / kEdgeProbes;
    const float inside = (side == 0 ? sums.edges[2] : sums.edges[3]) / kEdgeProbes;
    const float own_reach = side == 0 ? reach[0] : reach[1];
    if (!(longest > 0 && sums.squares > 0)) return {};
    const float ratio = edge * edge / (sums.squares / kSpreadProbes);
    if (!(ratio > 1e-12F)) return {};
    if (edge < 0) return {edge, own_reach, 0, longest};

    // The ratio is (R^2 - reach^2) / (R^2 - reach^2 / 3). The cylinder must end within the longest tail.
    const float of_cylinder =
        greater(1.5F * (1 / ratio - 1) / (own_reach * own_reach), 1 / (longest * (2 * own_reach + longest)));
    // The projection of a cylinder falls steeply toward a low edge. If the row itself falls less steeply there, it
    // ends in air or in a thin part of the object, and the tail follows the row.
    const float rise = greater(inside / edge, 1);
    const float of_row = lesser((rise * rise - 1) / (inset * (2 * own_reach + inset)), of_cylinder);
    const float curvature = of_row + (of_cylinder - of_row) * smooth_step(4 * ratio - 1);
    const float bend = curvature * own_reach;
    const float inverse_length = bend + sqrtf(bend * bend + curvature);
    return {edge, own_reach, curvature, inverse_length * longest > 1 ? 1 / inverse_length : longest};
  }
};

}  // namespace ctrecon
