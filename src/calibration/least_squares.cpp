#include "calibration/least_squares.hpp"

#include "calibration/symmetric_systems.hpp"
#include "corrections/median.hpp"

namespace ctrecon {
namespace {

Eigen::MatrixXd jacobian_at(const ResidualFunction& residuals, const LeastSquaresFit& fit,
                            const Eigen::VectorXd& scales) {
  Eigen::MatrixXd jacobian(fit.residuals.size(), scales.size());
  for (Eigen::Index i = 0; i < scales.size(); ++i) {
    const double step = 1e-4 * scales[i];
    Eigen::VectorXd moved = fit.parameters;
    moved[i] += step;
    jacobian.col(i) = (residuals(moved) - fit.residuals) / step;
  }
  return jacobian;
}

/// Returns the matrix of the normal equations. Its diagonal is never 0, so that it can be factored.
Eigen::MatrixXd normal_matrix(const Eigen::MatrixXd& jacobian) {
  Eigen::MatrixXd normal(jacobian.cols(), jacobian.cols());
  for (Eigen::Index i = 0; i < normal.rows(); ++i) {
    for (Eigen::Index j = 0; j <= i; ++j) normal(i, j) = normal(j, i) = jacobian.col(i).dot(jacobian.col(j));
    normal(i, i) += 1e-13 * normal(i, i) + 1e-30;
  }
  return normal;
}

/// Returns the standard deviation that the median of the residuals' sizes stands for.
double robust_deviation(const Eigen::VectorXd& residuals) {
  std::vector<float> sizes(residuals.size());
  Eigen::VectorXf::Map(sizes.data(), residuals.size()) = residuals.cwiseAbs().cast<float>();
  return median(sizes) / kMedianPerDeviation;
}

}  // namespace

Eigen::MatrixXd LeastSquaresFit::inverse_curvature() const { return symmetric_inverse(normal_matrix(jacobian)); }

LeastSquaresFit fit_least_squares(const ResidualFunction& residuals, const Eigen::VectorXd& start,
                                  const Eigen::VectorXd& scales) {
  constexpr int kMostRounds = 30;
  constexpr double kMostDamping = 1e4;
  constexpr double kLeastGain = 1e-4;
  LeastSquaresFit fit{start, residuals(start), {}};
  double damping = 1e-6;
  for (int round = 0; round < kMostRounds; ++round) {
    fit.jacobian = jacobian_at(residuals, fit, scales);
    const Eigen::MatrixXd normal = normal_matrix(fit.jacobian);
    const Eigen::VectorXd gradient = fit.jacobian.transpose().lazyProduct(fit.residuals);
    const double before = fit.residuals.squaredNorm();
    while (damping < kMostDamping) {
      Eigen::MatrixXd damped = normal;
      damped.diagonal() *= 1 + damping;
      const Eigen::VectorXd move = solve_symmetric(damped, gradient);
      const Eigen::VectorXd after = residuals(fit.parameters - move);
      if (after.squaredNorm() < before) {
        fit.parameters -= move;
        fit.residuals = after;
        damping /= 10;
        break;
      }
      damping *= 10;
    }
    if (!(fit.residuals.squaredNorm() < (1 - kLeastGain) * before)) break;
  }
  return fit;
}

LeastSquaresFit fit_robustly(const ResidualFunction& residuals, const Eigen::VectorXd& start,
                             const Eigen::VectorXd& scales, double tolerance) {
  constexpr int kReweightings = 4;
  constexpr double kMostDeviations = 6;
  LeastSquaresFit fit{start, {}, {}};
  for (int round = 0; round <= kReweightings; ++round) {
    const Eigen::VectorXd own = residuals(fit.parameters);
    const Eigen::ArrayXd sizes = own.array().abs() / std::max(kMostDeviations * robust_deviation(own), tolerance);
    Eigen::VectorXd weights = (1 + (2.5 * sizes).square()).rsqrt();
    if (round == kReweightings) weights = (sizes < 1).cast<double>();
    fit = fit_least_squares(
        [&](const Eigen::VectorXd& at) { return Eigen::VectorXd(residuals(at).cwiseProduct(weights)); },
        fit.parameters, scales);
    fit.outliers = (weights.array() == 0).count();
  }
  return fit;
}

}  // namespace ctrecon
