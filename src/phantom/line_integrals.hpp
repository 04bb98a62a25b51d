#pragma once

#include <string>
#include <vector>

#include "base/box.hpp"
#include "ctrecon/simulate.hpp"

namespace ctrecon {

/// Throws InputError, naming `where`, unless the numbers describe an ellipsoid.
void check_ellipsoid(const Ellipsoid& ellipsoid, const std::string& where);

/// A phantom's exact line integrals, computed in double. The geometry must outlive it.
class LineIntegrals {
 public:
  /// Throws InputError as check_ellipsoid does.
  LineIntegrals(const Phantom& phantom, const Geometry& geometry);

  /// Fills `values` with the box alone. Any thread may call it at any time.
  void compute(const Box& box, float* values) const;

 private:
  struct Body {
    Eigen::Matrix3d to_unit_sphere;
    Eigen::Vector3d center;
    double attenuation;
  };

  const Geometry& geometry_;
  std::vector<Body> bodies_;
};

}  // namespace ctrecon
