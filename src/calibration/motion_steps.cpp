#include "calibration/motion_steps.hpp"

#include <Eigen/Geometry>
#include <cmath>

#include "calibration/symmetric_systems.hpp"

namespace ctrecon {
namespace {

/// A match is linear in the shift up to about this many pixels, so no step goes farther.
constexpr double kLongestStep = 2;

/// Returns the inverse of each view's normal matrix for the shifts that are free. The damping keeps a view that
/// shows little of the object from taking a long step.
std::vector<Eigen::Matrix2d> damped_inverses(const std::vector<ViewMatch>& matches, const Eigen::Array2d& free) {
  Eigen::Array2d mean = Eigen::Array2d::Zero();
  for (const ViewMatch& match : matches)
    mean += match.normal.diagonal().head<2>().array() / static_cast<double>(matches.size());
  const Eigen::Matrix2d mask = free.matrix() * free.matrix().transpose();
  std::vector<Eigen::Matrix2d> inverses(matches.size());
  std::ranges::transform(matches, inverses.begin(), [&](const ViewMatch& match) -> Eigen::Matrix2d {
    Eigen::Matrix2d normal = match.normal.topLeftCorner<2, 2>().cwiseProduct(mask);
    normal.diagonal().array() += 0.02 * mean + 1e-6 * mean.sum() + 1e-100;
    return normal.inverse().cwiseProduct(mask);
  });
  return inverses;
}

}  // namespace

MotionStep::MotionStep(const std::vector<ViewMatch>& matches, const MotionFreedom& freedom)
    : shifts(2, matches.size()), standard_errors(2, matches.size()) {
  const std::vector<Eigen::Matrix2d> inverses = damped_inverses(matches, freedom.shifts);
  // All views share the roll, so it is solved first, with each view's shifts eliminated (the Schur complement).
  double curvature = 0;
  double scatter = 0;
  double detail = 0;
  for (std::size_t view = 0; view < matches.size(); ++view) {
    const ViewMatch& match = matches[view];
    const Eigen::Vector2d coupling = inverses[view] * match.normal.col(2).head<2>();
    const double slope = match.right_side[2] - coupling.dot(match.right_side.head<2>());
    curvature += match.normal(2, 2) - coupling.dot(match.normal.col(2).head<2>());
    roll += slope;
    scatter += slope * slope;
    detail += match.detail;
    mismatch += match.residual;
  }
  const double per_curvature = freedom.roll && curvature > 0 ? 1 / curvature : 0;
  roll *= per_curvature;
  roll_error = std::sqrt(scatter) * per_curvature;
  mismatch = detail > 0 ? mismatch / detail : 1;
  for (Index view = 0; view < shifts.cols(); ++view) {
    const ViewMatch& match = matches[view];
    const Eigen::Vector2d step = inverses[view] * (match.right_side - roll * match.normal.col(2)).head<2>();
    shifts.col(view) = step.array().max(-kLongestStep).min(kLongestStep);
    standard_errors.col(view) = (inverses[view].cwiseAbs2() * match.variance).cwiseSqrt();
  }
}

void remove_translation(const Geometry& geometry, Eigen::Array2Xd& shifts) {
  // `measure` takes a displacement on a detector to the three sums that must vanish.
  Eigen::Matrix3d per_translation = 1e-9 * Eigen::Matrix3d::Identity();
  Eigen::Vector3d sums = Eigen::Vector3d::Zero();
  for (Index i = 0; i < shifts.cols(); ++i) {
    const View& view = geometry.views()[i];
    const Eigen::Vector3d normal = view.column_step.cross(view.row_step).normalized();
    const Eigen::Vector3d across = Eigen::Vector3d::UnitZ().cross(normal).normalized();
    Eigen::Matrix3d measure = across * across.transpose();
    measure.row(2) = normal.cross(across);
    per_translation += measure;
    sums += measure * (shifts(0, i) * view.column_step + shifts(1, i) * view.row_step);
  }
  const Eigen::Vector3d translation = per_translation.inverse() * sums;
  for (Index i = 0; i < shifts.cols(); ++i) {
    const View& view = geometry.views()[i];
    shifts(0, i) -= translation.dot(view.column_step) / view.column_step.squaredNorm();
    shifts(1, i) -= translation.dot(view.row_step) / view.row_step.squaredNorm();
  }
}

void separate_center(const Geometry& geometry, Eigen::Array2Xd& shifts) {
  const Eigen::Array2Xd whole_column = Eigen::Array2d(1, 0).replicate(1, shifts.cols());
  Eigen::Array2Xd remainder = whole_column;
  remove_translation(geometry, remainder);
  const double center = (remainder * shifts).row(0).sum() / remainder.row(0).square().sum();
  shifts += center * (whole_column - remainder);
}

Eigen::VectorXd AndersonMixing::next(const Eigen::VectorXd& x, const Eigen::VectorXd& step) {
  constexpr int kDepth = 6;
  // The earlier rounds are mixed in so that the mixture of their steps is least. Unused places get no weight.
  Eigen::MatrixXd normal = Eigen::MatrixXd::Identity(kDepth, kDepth);
  Eigen::VectorXd right_side = Eigen::VectorXd::Zero(kDepth);
  const Index count = std::ssize(steps_);
  for (Index i = 0; i < count; ++i) {
    for (Index j = 0; j < count; ++j) normal(i, j) = (step - steps_[i]).dot(step - steps_[j]);
    normal(i, i) = 1.0001 * normal(i, i) + 1e-4 * step.squaredNorm() + 1e-30;
    right_side[i] = (step - steps_[i]).dot(step);
  }
  const Eigen::VectorXd weights = solve_symmetric(normal, right_side);
  const Eigen::VectorXd target = x + step;
  Eigen::VectorXd leap = Eigen::VectorXd::Zero(x.size());
  for (Index i = 0; i < count; ++i) leap += weights[i] * (targets_[i] - target);
  steps_.push_front(step);
  targets_.push_front(target);
  steps_.resize(std::min<Index>(count + 1, kDepth));
  targets_.resize(steps_.size());
  return target + leap / std::max(leap.cwiseAbs().maxCoeff() / kLongestStep, 1.0);
}

}  // namespace ctrecon
