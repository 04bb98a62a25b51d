#include "calibration/symmetric_systems.hpp"

#include <Eigen/Cholesky>

namespace ctrecon {

Eigen::VectorXd solve_symmetric(const Eigen::MatrixXd& matrix, const Eigen::VectorXd& right_side) {
  return Eigen::LDLT<Eigen::MatrixXd>(matrix).solve(right_side);
}

Eigen::MatrixXd symmetric_inverse(const Eigen::MatrixXd& matrix) {
  const Eigen::LDLT<Eigen::MatrixXd> factors(matrix);
  Eigen::MatrixXd inverse = Eigen::MatrixXd::Identity(matrix.rows(), matrix.cols());
  // Solving for all columns at once would compile Eigen's kernels for large matrices.
  for (Eigen::Index i = 0; i < inverse.cols(); ++i)
    inverse.col(i) = Eigen::VectorXd(factors.solve(Eigen::VectorXd(inverse.col(i))));
  return inverse;
}

bool is_positive_definite(const Eigen::MatrixXd& matrix) {
  return (Eigen::LDLT<Eigen::MatrixXd>(matrix).vectorD().array() > 0).all();
}

}  // namespace ctrecon
