#pragma once

#include <string>
#include <vector>

#include "base/box.hpp"
#include "ctrecon/simulate.hpp"

namespace ctrecon {

/// Throws InputError unless the numbers describe an ellipsoid. `where` names the ellipsoid in the message.
void check_ellipsoid(const Ellipsoid& ellipsoid, const std::string& where);

/// An ellipsoid as the points p for which |to_unit_sphere (p - center)| < 1.
struct PhantomBody {
  Eigen::Matrix3d to_unit_sphere;
  Eigen::Vector3d center;
  double attenuation;
};

/// Throws InputError as check_ellipsoid does.
std::vector<PhantomBody> bodies_of(const Phantom& phantom);

/// Computes a phantom's line integrals analytically, in double, with one ray through the center of each pixel. The
/// geometry must outlive this object.
class LineIntegrals {
 public:
  /// Throws InputError as check_ellipsoid does.
  LineIntegrals(const Phantom& phantom, const Geometry& geometry);

  /// Fills `values`, a dense array that holds only `box`. Several threads may call it at once.
  void compute(const Box& box, float* values) const;

 private:
  /// Works column by column, because only the columns of a cylindrical detector are straight.
  void compute_on_cylinder(const Box& box, float* values) const;

  const Geometry& geometry_;
  std::vector<PhantomBody> bodies_;
};

}  // namespace ctrecon
