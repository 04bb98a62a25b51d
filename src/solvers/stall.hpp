#pragma once

#include "solvers/problem.hpp"

namespace ctrecon::solvers {

/// Warns if the residuals have risen, or have stopped falling, although the volume explains the scan poorly. Noise
/// does not count, as no volume should explain it. The residuals are relative to `norm_of_b`.
void warn_of_a_stall(const Problem& problem, const std::vector<double>& residuals, double norm_of_b);

}  // namespace ctrecon::solvers
