#pragma once

// The footprint model in float64. It takes two choices from the library: the pixels of the upright virtual
// detector, and the shape of each view's shadows. Every weight is then computed from its definition, without
// running sums, homographies or windows.

#include <Eigen/Core>

#include "geometry/footprints.hpp"
#include "reference/projectors.hpp"

namespace ctrecon::reference {

class FootprintReference {
 public:
  /// Both arguments must outlive the object.
  FootprintReference(const Geometry& geometry, const Grid& grid);

  /// The pixel is given as (column, row, view).
  double forward_at(const Voxel& pixel, const Samples& volume) const;
  double adjoint_at(const Voxel& voxel, const Samples& projections) const;

 private:
  const Geometry& geometry_;
  const Grid& grid_;
  std::vector<ShadowedView> choices_;
};

}  // namespace ctrecon::reference
