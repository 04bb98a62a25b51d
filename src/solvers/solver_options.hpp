#pragma once

#include "ctrecon/solvers.hpp"
#include "vectors/solver_steps.hpp"

namespace ctrecon::solvers {

/// Returns the options with the defaults filled in, but for the iterations and the smoothness of pwls, which it
/// chooses as it runs. Throws InputError if an option is out of range, or does not apply to the method.
SolverOptions resolved(SolverOptions options, Index views);

/// Returns the number of iterations after which a run with resolved options ends at the latest.
Index most_iterations(const SolverOptions& options);

/// Returns the bounds that the options ask for, without the support.
vectors::Constraints bounds_of(const SolverOptions& options);

}  // namespace ctrecon::solvers
