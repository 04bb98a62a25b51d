#pragma once

// The projectors in float64, straight from their definitions: no fixed point, stencils, windows or parts.

#include "ctrecon/projector.hpp"
#include "plan/job.hpp"
#include "reference/spots.hpp"

namespace ctrecon::reference {

/// A volume at (z, y, x), or projections at (view, row, column). It is called from several threads.
using Samples = LineIntegrals;

/// One of the operators, as it should be.
struct Linear {
  /// At some of its output, where a pixel is given as (column, row, view).
  std::vector<double> apply(const Samples& input, std::span<const Voxel> outputs) const;
  /// The input must be centered_noise, or like it.
  Deviation deviation(const Spots& spots, const Samples& input, Precision precision) const;

  Shape input_shape() const { return operation == Operation::forward ? grid.shape() : geometry.shape(); }
  Shape output_shape() const { return operation == Operation::forward ? geometry.shape() : grid.shape(); }

  Operation operation;
  Model model;
  Grid grid;
  Geometry geometry;
};

/// Calls the projector's function for the operation.
void call(Projector& projector, Operation operation, ConstArrayView input, ArrayView output,
          const CallOptions& options = {});

}  // namespace ctrecon::reference
