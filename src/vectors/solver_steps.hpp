#pragma once

// Vector functions that only the built-in solvers need. The rules of ctrecon/vector.hpp hold for them too.

#include <limits>
#include <optional>

#include "base/box.hpp"
#include "ctrecon/vector.hpp"
#include "vectors/operations.hpp"

namespace ctrecon::vectors {

/// The values that a volume may take.
struct Constraints {
  bool constrain_nothing() const { return !support && std::isinf(lower) && std::isinf(upper); }

  /// Voxels at which this is 0 must be 0, whatever the bounds.
  std::optional<ConstArrayView> support{};
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();
};

/// Replaces each voxel by the nearest value that the constraints allow.
void confine(ArrayView x, const Constraints& constraints);
/// See Attenuate.
void attenuate(ArrayView y, ConstArrayView p);
/// See WeighMisfit.
void weigh_misfit(ArrayView projections, ArrayView misfit, ConstArrayView b, ConstArrayView weights);

/// The volumes of a LalmStep.
struct LalmVolumes {
  ArrayView gradient;
  ArrayView g;
  ArrayView h;
  ConstArrayView majorizer;
  ConstArrayView x;
};

void take_lalm_step(const LalmVolumes& volumes, const Constraints& constraints, const LalmCoefficients& numbers);

/// Returns the sum of x y, with each term times its weight if there are weights.
double weighted_dot(ConstArrayView x, ConstArrayView y, std::optional<ConstArrayView> weights);
/// Returns the norm of the samples that have a weight, which are all if there are no weights.
double norm_where_weighted(ConstArrayView x, std::optional<ConstArrayView> weights);
double sum_of_magnitudes(ConstArrayView x);
/// Returns the sum of |x - y|.
double distance(ConstArrayView x, ConstArrayView y);
double least(ConstArrayView x);
/// Returns a number by which a change of the array can be detected.
double fingerprint(ConstArrayView x);

/// Copies a box of `from` to all of `to`, which must have the shape of the box. They may lie in any two places.
void copy_box(ArrayView to, ConstArrayView from, const Box& box);
/// Sets a box of the array to 0.
void clear_box(ArrayView array, const Box& box);

}  // namespace ctrecon::vectors
