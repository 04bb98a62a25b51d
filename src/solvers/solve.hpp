#pragma once

#include "solvers/checkpoints.hpp"

namespace ctrecon::solvers {

/// What a job knows about a run, beyond the arguments of the public solve().
struct RunContext {
  /// If this is set, the run saves checkpoints, and resumes from the last one.
  Checkpoints* checkpoints = nullptr;
  /// The places that Projector::spread returned for all of the method's vectors.
  std::optional<Places> places{};
  /// False if the run must start from x, even if that is all zeros.
  bool may_choose_start = true;
  /// True if the samples without weight have been repaired.
  bool samples_are_repaired = false;
  /// True if the callbacks can reach x, and so may read or change it.
  bool x_is_shared = true;
  /// False if the volume is not the one that the user gets, so that its residual draws no warning.
  bool is_final = true;
  /// If a part of the scan has been subtracted from b, this is the norm that b had before.
  std::optional<double> norm_of_b{};
};

struct Solution {
  std::vector<double> residuals{};
  /// False if a callback has ended the run early.
  bool is_complete = false;
  /// The smoothness of pwls, whether it was given or chosen.
  std::optional<double> smoothness{};
};

Solution solve(Projector& A, ConstArrayView b, ArrayView x, const SolverOptions& options,
               const RunContext& context);

/// Multiplies the weights by the transmission exp(-b). If b is too large to come from counts, it leaves them as
/// they are, and gives a notice.
void weigh_by_transmission(ArrayView weights, ConstArrayView b, const NoticeCallback& on_notice);

}  // namespace ctrecon::solvers
