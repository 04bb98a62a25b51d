#pragma once

#include "ctrecon/solvers.hpp"

namespace ctrecon::solvers {

/// Everything that one iteration passes to the next. The first array is x.
struct State {
  std::vector<ArrayView> arrays;
  std::vector<double*> numbers;
  double fraction_done = 0;
};

/// Stores a solver's state, so that another process can resume the run.
class Checkpoints {
 public:
  virtual ~Checkpoints() = default;

  /// Returns the residual of each iteration up to the last checkpoint. The list is empty if there is no checkpoint.
  virtual std::vector<double> residuals() const = 0;
  /// Reads the last checkpoint into the arrays and numbers that `state` points to.
  virtual void load(const State& state) = 0;
  /// Saves the state if a checkpoint is due. The solver calls it after each iteration but the last.
  virtual void offer(const State& state, const std::vector<double>& residuals) = 0;
};

}  // namespace ctrecon::solvers
