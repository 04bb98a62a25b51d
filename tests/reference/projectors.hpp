#pragma once

// Reference projectors in float64. They follow the definitions directly, without the library's fixed-point
// positions, stencils, windows or splits.

#include "ctrecon/projector.hpp"
#include "operators/operator_kind.hpp"
#include "reference/spots.hpp"

namespace ctrecon::reference {

/// Returns a volume's value at (z, y, x), or a projection's at (view, row, column). It is called from several
/// threads.
using Samples = LineIntegrals;

/// The reference for one of the linear operators: a projection, its adjoint or the unmatched backprojection.
struct ReferenceOperator {
  /// Returns the operator's result at the given outputs. A pixel is given as (column, row, view).
  std::vector<double> apply(const Samples& input, std::span<const Voxel> outputs) const;
  /// Compares the spots with apply(). The tolerances assume an input like centered_noise().
  Deviation deviation(const Spots& spots, const Samples& input, Precision precision) const;

  Shape input_shape() const { return operation == OperatorKind::forward ? grid.shape() : geometry.shape(); }
  Shape output_shape() const { return operation == OperatorKind::forward ? geometry.shape() : grid.shape(); }

  OperatorKind operation;
  Model model;
  Grid grid;
  Geometry geometry;
};

/// Calls the projector's function for the operation.
void call(Projector& projector, OperatorKind operation, ConstArrayView input, ArrayView output,
          const CallOptions& options = {});

}  // namespace ctrecon::reference
