#pragma once

// Finds a line of evenly spaced beads in one frame, without knowing their size or what holds them.

#include <Eigen/Core>
#include <vector>

#include "ctrecon/array.hpp"

namespace ctrecon::beads {

/// A frame of line integrals, indexed by column and row.
using Frame = Eigen::ArrayXXf;

inline constexpr Index kLeastBeads = 3;

/// The image of one bead.
struct Bead {
  /// The bead's place along the line, in spacings. It grows with the row.
  Index number = 0;
  /// The column and the row of its center.
  Eigen::Vector2d center = Eigen::Vector2d::Zero();
};

struct BeadLine {
  /// Returns the step from one bead to the next, in columns and rows, as a regression over the numbers gives it.
  Eigen::Vector2d step() const;

  /// The list is empty if no line was found.
  std::vector<Bead> beads;
  /// The sum of the beads' contrasts. It is greatest at the binning that suits their size.
  double strength = 0;
};

/// Returns the means of squares with `bin` pixels a side.
Frame binned(const Frame& frame, Index bin);
/// Converts a position in a frame to one in the frame that is binned by `bin`, which may be below 1.
inline Eigen::Vector2d rescaled(const Eigen::Vector2d& position, double bin) {
  return (position.array() + 0.5) / bin - 0.5;
}

/// Returns the strongest line of round spots that runs about along the columns. The spots must have a radius of
/// about 2.5 `bin` pixels, and their centers are good to a fraction of `bin`.
BeadLine find_bead_line(const Frame& frame, Index bin);

}  // namespace ctrecon::beads
