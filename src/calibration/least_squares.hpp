#pragma once

// Nonlinear least squares for small problems, by the method of Levenberg and Marquardt.

#include <Eigen/Core>
#include <functional>

namespace ctrecon {

/// Returns the residuals at the given parameters.
using ResidualFunction = std::function<Eigen::VectorXd(const Eigen::VectorXd&)>;

struct LeastSquaresFit {
  /// Returns the covariance of the parameters under independent residuals of variance 1.
  Eigen::MatrixXd inverse_curvature() const;

  Eigen::VectorXd parameters;
  /// The residual and the derivatives of an outlier are 0.
  Eigen::VectorXd residuals;
  Eigen::MatrixXd jacobian;
  Eigen::Index outliers = 0;
};

/// `scales` holds for each parameter a change over which the residuals are about linear. The derivatives are finite
/// differences over a small part of it.
LeastSquaresFit fit_least_squares(const ResidualFunction& residuals, const Eigen::VectorXd& start,
                                  const Eigen::VectorXd& scales);

/// Works like fit_least_squares(), but leaves out residuals that are far above their median. It finds them by
/// iteratively reweighted fits with Cauchy's weights. A residual below `tolerance` is never an outlier.
LeastSquaresFit fit_robustly(const ResidualFunction& residuals, const Eigen::VectorXd& start,
                             const Eigen::VectorXd& scales, double tolerance);

}  // namespace ctrecon
