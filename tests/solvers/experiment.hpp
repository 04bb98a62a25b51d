#pragma once

#include "ctrecon/solvers.hpp"
#include "support/operators.hpp"

namespace ctrecon {

inline constexpr std::array kMethods{Method::sirt, Method::os_sart, Method::cgls, Method::fista_tv, Method::pwls};

/// A small cone-beam problem whose lengths are in units of `unit` mm. `b` is the projection of `truth`, so the
/// system has an exact solution.
struct Experiment {
  Experiment(const std::string& devices, Index views, double unit = 1)
      : A(plain_grid(16, 16, 6, unit),
          Geometry({48 * unit, 96 * unit, 10, 28, 1.7 * unit, 1.7 * unit, {}, {}, 0, even_angles(views)}),
          quietly_on(devices, Model::interpolated, Precision::fast)),
        truth(A.grid().shape()),
        b(A.geometry().shape()) {
    for (const reference::Voxel& at : reference::every_voxel(truth).voxels) {
      const Eigen::Vector3d position = A.grid().position(at.x, at.y, at.z) / unit;
      const double value = position.head<2>().norm() > 6.5                    ? 0
                           : (position - Eigen::Vector3d(2, 1, 0)).norm() < 3 ? 0.2
                                                                              : 0.1;
      truth(at.z, at.y, at.x) = static_cast<float>(value / unit);
    }
    A.forward(truth, b);
  }

  Array solved(const SolverOptions& options) {
    Array x(truth.shape());
    residuals = solve(A, b, x, options);
    return x;
  }
  double error(Array x) const {
    add(x, -1, truth);
    return norm(x) / norm(truth);
  }

  Projector A;
  Array truth;
  Array b;
  std::vector<double> residuals;
};

}  // namespace ctrecon
