#pragma once

// Finds the axis under which opposite rays agree best: first by trying every column, and then by Newton's method.

#include <cmath>
#include <optional>
#include <vector>

#include "base/stop_token.hpp"
#include "calibration/opposite_rays.hpp"

namespace ctrecon {

/// Unrelated rays can reach a mismatch as low as this by chance.
inline constexpr double kUnrelated = 0.75;

struct AxisFit {
  Axis axis = Axis::Zero();
  double mismatch = 1;
  /// The mismatch within each of the scan's groups.
  OppositeRays::Groups group_mismatches = OppositeRays::Groups::Ones();
  /// The standard error of each parameter. It is infinite for one that was not fitted, or that the rays do not
  /// show.
  Axis errors = Axis::Constant(HUGE_VAL);
};

/// How well the rays agree with the axis at one column.
struct ColumnCandidate {
  /// A few pairs of rays can agree by chance, so the same mismatch scores higher over more pairs.
  double score_of(double of_mismatch) const { return -std::log(of_mismatch + 0.02) * std::sqrt(pairs); }
  double score() const { return score_of(mismatch); }

  double column;
  double pairs;
  double mismatch;
  OppositeRays::Groups group_mismatches;
};

struct ColumnChoice {
  double column = 0;
  /// True if a distant column fits about as well, or if parts of the scan fit much better at distant columns.
  bool is_ambiguous = false;
};

/// Returns the best of the candidates, whose columns ascend, or nothing if the rays agree at none. `column_scale`
/// is the width of a sample in pixels.
std::optional<ColumnChoice> choose_column(const std::vector<ColumnCandidate>& candidates, double column_scale);

struct AxisSearch {
  Axis axis;
  /// See ColumnChoice.
  bool is_ambiguous = false;
};

/// Tries the axis at every half sample across the detector, with the given roll in radians.
AxisSearch search_axis(const OppositeRays& rays, double roll, const StopToken& stop);

/// Refines the `free` parameters, of which the first must be the column, and leaves the others as they are. It
/// uses Newton's method on the weighted squared differences, with derivatives from finite differences.
AxisFit refine_axis(const OppositeRays& rays, const Axis& start, const std::vector<AxisParameter>& free,
                    const StopToken& stop);

}  // namespace ctrecon
