#pragma once

// Small symmetric systems of equations, which are solved by Cholesky's method with pivoting (LDLT). Each of Eigen's
// decompositions takes seconds to compile for each type of matrix, so all fits share these functions.

#include <Eigen/Core>

namespace ctrecon {

/// Returns the x for which `matrix` x = `right_side`.
Eigen::VectorXd solve_symmetric(const Eigen::MatrixXd& matrix, const Eigen::VectorXd& right_side);

Eigen::MatrixXd symmetric_inverse(const Eigen::MatrixXd& matrix);

bool is_positive_definite(const Eigen::MatrixXd& matrix);

}  // namespace ctrecon
