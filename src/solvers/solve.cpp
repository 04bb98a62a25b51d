#include "solvers/solve.hpp"

#include <fmt/core.h>

#include <cmath>

#include "ctrecon/errors.hpp"
#include "devices/array_streams.hpp"
#include "devices/spread_array.hpp"
#include "solvers/problem.hpp"
#include "solvers/solver_options.hpp"
#include "solvers/stall.hpp"

namespace ctrecon::solvers {
namespace {

void check_arrays(const Projector& A, ConstArrayView b, ArrayView x, const SolverOptions& options) {
  if (b.shape != A.geometry().shape() || x.shape != A.grid().shape()) {
    throw InputError("b must have the shape of the projector's geometry, and x that of its grid");
  }
  const auto check_beside_x = [&](ConstArrayView array, const Shape& shape, const char* name) {
    check_array(array, shape, name);
    if (arrays_overlap(array, x)) throw InputError(fmt::format("x overlaps {}; give it its own memory", name));
  };
  check_beside_x(b, b.shape, "b");
  if (!std::isfinite(norm(b) + norm(x))) {
    throw InputError("b or the start in x holds NaN or infinity; repair it first, as read_line_integrals does");
  }
  if (const std::optional<ConstArrayView> weights = options.weights) {
    check_beside_x(*weights, b.shape, "weights");
    const double most = largest(*weights);
    if (!(vectors::least(*weights) >= 0 && most > 0 && std::isfinite(most)))
      throw InputError("the weights must be finite and not negative, and some must be above 0");
  }
  if (const std::optional<ConstArrayView> support = options.support) {
    check_beside_x(*support, x.shape, "support");
    if (const double size = norm(*support); !(size > 0 && std::isfinite(size)))
      throw InputError("the support must be finite, and other than 0 wherever the object may be");
  }
}

/// Returns the places of b and x if both are spread, with room for all vectors. Otherwise it asks the projector.
Places places_to_solve_in(Projector& A, const Place& of_b, const Place& of_x, VectorCounts needed) {
  if (of_b.spread && of_x.spread && of_b.spread->vectors >= needed.scans && of_x.spread->vectors >= needed.volumes)
    return {.volumes = of_x, .scans = of_b};
  return A.spread(needed.volumes, needed.scans);
}

/// Returns whether a caller's array that lies in `own` can stay there while the other vectors lie in `wanted`.
bool can_stay(const Place& own, const Place& wanted) {
  if (own.spread || !wanted.spread) return own.spread == wanted.spread && own.gpu == wanted.gpu;
  // A copy of a host array would only take memory or disk space, unless a part of it goes to a GPU.
  return !own.gpu && std::ranges::none_of(wanted.spread->layout.stretches, [](const Layout::Stretch& stretch) {
    return stretch.home.gpu.has_value();
  });
}

/// A caller's array, and a copy of it if the solver cannot use it where it lies.
template <class View>
class Placed {
 public:
  Placed(View callers, const Place& wanted) : callers_(callers) {
    if (!can_stay(ArrayPieces(callers).place(), wanted)) copy_.emplace(callers, wanted);
  }

  View view() { return copy_ ? View(copy_->view()) : callers_; }
  /// Brings the caller's array up to date, and returns it once its values are complete.
  View hand_over() {
    if (copy_) assign(callers_, *copy_);
    ArrayPieces(callers_).wait_for_gpus();
    return callers_;
  }
  void take_back() {
    if (copy_) assign(*copy_, callers_);
  }

 private:
  View callers_;
  std::optional<Vector> copy_;
};

/// Keeps the record of a run, and passes between a solver and the caller's callbacks and checkpoints.
class Supervision {
 public:
  Supervision(const SolverOptions& options, const RunContext& context, Placed<ArrayView>& x,
              const ProgressProjector& A, double norm_of_b)
      : options_(options), context_(context), x_(x), A_(A), norm_of_b_(norm_of_b) {
    if (context.checkpoints != nullptr) solution.residuals = context.checkpoints->residuals();
  }

  bool restore_state(std::vector<Vector*> vectors, std::vector<double*> numbers) {
    vectors_ = std::move(vectors);
    numbers_ = std::move(numbers);
    if (!solution.residuals.empty()) context_.checkpoints->load(state());
    return !solution.residuals.empty();
  }

  bool end_iteration(IterationResult result) {
    std::vector<double>& residuals = solution.residuals;
    residuals.push_back(norm_of_b_ > 0 ? result.residual / norm_of_b_ : result.residual);
    if (!std::isfinite(result.residual)) {
      throw InputError(options_.proximal_step || x_was_edited
                           ? "the solver's values are no longer finite; check what the callbacks put into x"
                           : "the solver's values left the range of float32; check the units");
    }
    const bool is_wanted = call_back();
    solution.is_complete = result.has_converged || std::ssize(residuals) >= most_iterations(options_);
    if (!is_wanted || solution.is_complete) return false;
    if (context_.checkpoints != nullptr) context_.checkpoints->offer(state(), residuals);
    return true;
  }

  Solution solution;
  bool x_was_edited = false;
  /// The caller's arrays whose change the solver would not follow.
  std::vector<ConstArrayView> fixed_inputs;

 private:
  State state() const {
    State now{{x_.view()}, numbers_, A_.fraction_done()};
    for (Vector* vector : vectors_) now.arrays.push_back(*vector);
    return now;
  }

  double fingerprint_of_inputs() const {
    double sum = 0;
    for (const ConstArrayView input : fixed_inputs) sum += vectors::fingerprint(input);
    return sum;
  }

  /// Shows the callbacks the current volume in the caller's own array, and takes over any change that they make.
  bool call_back() {
    const Index iteration = std::ssize(solution.residuals);
    const auto is_wanted = [&] {
      return !options_.on_iteration || options_.on_iteration(iteration, solution.residuals.back());
    };
    if (!context_.x_is_shared || (!options_.on_iteration && !options_.on_volume)) return is_wanted();
    const ArrayView x = x_.hand_over();
    const double before = vectors::fingerprint(x);
    const double inputs_before = fingerprint_of_inputs();
    const bool volume_is_wanted = !options_.on_volume || options_.on_volume(iteration, x);
    const bool goes_on = is_wanted() && volume_is_wanted;
    if (fingerprint_of_inputs() != inputs_before)
      throw InputError(
          "a callback has changed b, the weights or the support, which the solver reads once; call solve again "
          "instead");
    x_was_edited = vectors::fingerprint(x) != before;
    if (x_was_edited) x_.take_back();
    return goes_on;
  }

  const SolverOptions& options_;
  const RunContext& context_;
  Placed<ArrayView>& x_;
  const ProgressProjector& A_;
  const double norm_of_b_;
  std::vector<Vector*> vectors_;
  std::vector<double*> numbers_;
};

}  // namespace

Solution solve(Projector& A, ConstArrayView b, ArrayView x, const SolverOptions& options,
               const RunContext& context) {
  const SolverOptions effective = resolved(options, A.geometry().shape()[0]);
  check_arrays(A, b, x, effective);
  const Places places = context.places ? *context.places
                                       : places_to_solve_in(A, ArrayPieces(b).place(), ArrayPieces(x).place(),
                                                            vectors_needed(effective));
  Placed placed_b(b, places.scans);
  Placed placed_x(x, places.volumes);
  std::optional<Placed<ConstArrayView>> placed_weights;
  std::optional<Placed<ConstArrayView>> placed_support;
  std::optional<ConstArrayView> weights;
  vectors::Constraints constraints = bounds_of(effective);
  if (effective.weights) weights = placed_weights.emplace(*effective.weights, places.scans).view();
  if (effective.support) constraints.support = placed_support.emplace(*effective.support, places.volumes).view();
  vectors::confine(placed_x.view(), {constraints.support});

  const Solver& solver = solver_for(effective.method);
  const Index done = context.checkpoints != nullptr ? std::ssize(context.checkpoints->residuals()) : 0;
  ProgressProjector with_progress(A, places, effective.on_progress,
                                  solver.passes(most_iterations(effective) - done));
  const double norm_of_b =
      context.norm_of_b ? *context.norm_of_b : vectors::norm_where_weighted(placed_b.view(), weights);
  Supervision supervision(effective, context, placed_x, with_progress, norm_of_b);
  // A callback may change b only if the solver reads the caller's own array again in each iteration.
  const bool follows_b = solver.rereads_b && placed_b.view().data == b.data;
  for (const auto& input : {follows_b ? std::nullopt : std::optional(b), effective.weights, effective.support}) {
    if (input) supervision.fixed_inputs.push_back(*input);
  }
  Problem problem{.A = with_progress,
                  .b = placed_b.view(),
                  .x = placed_x.view(),
                  .options = effective,
                  .weights = weights,
                  .constraints = constraints,
                  .places = places,
                  .is_free_to_start = context.may_choose_start && norm(placed_x.view()) == 0,
                  .has_plausible_samples = context.samples_are_repaired || !weights || vectors::least(*weights) > 0,
                  .resumes = done > 0,
                  .end_iteration = [&](IterationResult result) { return supervision.end_iteration(result); },
                  .x_was_edited = [&] { return supervision.x_was_edited; },
                  .restore_state =
                      [&](std::vector<Vector*> vectors, std::vector<double*> numbers) {
                        return supervision.restore_state(std::move(vectors), std::move(numbers));
                      },
                  .proximal_step = {},
                  .note_smoothness = [&](double smoothness) { supervision.solution.smoothness = smoothness; }};
  if (effective.proximal_step) {
    problem.proximal_step = [&](double step) {
      effective.proximal_step(placed_x.hand_over(), step);
      placed_x.take_back();
    };
  }
  solver.run(problem);
  if (context.is_final) warn_of_a_stall(problem, supervision.solution.residuals, norm_of_b);
  placed_x.hand_over();
  if (effective.on_progress && !effective.on_progress(1)) throw Cancelled("stopped as the last iteration ended");
  return supervision.solution;
}

}  // namespace ctrecon::solvers

namespace ctrecon {

std::vector<double> solve(Projector& A, ConstArrayView b, ArrayView x, const SolverOptions& options) {
  return solvers::solve(A, b, x, options, {}).residuals;
}

}  // namespace ctrecon
