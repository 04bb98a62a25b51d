#pragma once

#include "ctrecon/solvers.hpp"

namespace ctrecon::solvers {

/// All that one iteration hands to the next.
struct State {
  std::vector<ArrayView> arrays;
  std::vector<double*> numbers;
  double fraction_done = 0;
};

/// Where a solver's state outlasts its process.
class Checkpoints {
 public:
  virtual ~Checkpoints() = default;

  /// Of the iterations that the last checkpoint holds. Empty if there is none.
  virtual std::vector<double> residuals() const = 0;
  virtual void load(const State& state) = 0;
  /// After each iteration but the last. It saves the state if that is due.
  virtual void offer(const State& state, const std::vector<double>& residuals) = 0;
};

/// The public solve, which goes on from the last checkpoint if there is one. `checkpoints` may be null.
std::vector<double> solve(Projector& A, ConstArrayView b, ArrayView x, const SolverOptions& options,
                          Checkpoints* checkpoints);

}  // namespace ctrecon::solvers
