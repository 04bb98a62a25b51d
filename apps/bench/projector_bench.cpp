#include "projector_bench.hpp"

#include <cmath>

#include "base/stopwatch.hpp"
#include "ctrecon/solvers.hpp"
#include "devices/gpus.hpp"
#include "reference/noise.hpp"
#include "reference/projectors.hpp"

namespace ctrecon::bench {
namespace {

constexpr Index kSpots = 200;

Vector noise_in(const Shape& shape, const Place& place) {
  Vector vector(shape, place);
  reference::fill_with_noise(vector, 0);
  return vector;
}

/// Times calls that take `views_per_call` views each, which are spread all round the scan.
Measurement time_calls(const reference::ReferenceOperator& op, Index views_per_call, const Place& place,
                       const ProjectorOptions& options, int repeats) {
  const Index views = op.geometry.shape()[0];
  const Index calls = views / views_per_call;
  const auto views_of = [&](Index call) {
    std::vector<Index> subset;
    for (Index i = 0; i < views_per_call && calls > 1; ++i) subset.push_back(call + i * calls);
    return subset;
  };
  reference::ReferenceOperator last = op;
  std::vector<View> last_views;
  for (const Index view : views_of(calls - 1)) last_views.push_back(op.geometry.views()[view]);
  if (calls > 1) last.geometry = {op.geometry.rows(), op.geometry.columns(), last_views};
  const Vector input = noise_in(last.input_shape(), place);
  Vector output(last.output_shape(), place);
  Projector A(op.grid, op.geometry, options);
  const auto time_call = [&](Index call) {
    const Stopwatch stopwatch;
    reference::call(A, op.operation, input, output, {.views = views_of(call)});
    if (place.gpu) cuda::wait_for_stream(*place.gpu, nullptr);
    return Timing{stopwatch.seconds()};
  };

  time_call(0);
  fill(output, NAN);
  std::vector<Timing> timings;
  timings.reserve(repeats * calls);
  for (Index i = 0; i < repeats * calls; ++i) timings.push_back(time_call(i % calls));
  const reference::Spots spots =
      reference::spots_of(output, reference::spots_in(whole(last.output_shape()), kSpots));
  return {timings, static_cast<double>(op.grid.size().prod() * last.geometry.shape()[0]), std::ssize(spots.voxels),
          last.deviation(spots, reference::centered_noise, options.precision)};
}

/// Times iterations of CGLS, and checks that the residual which the solver updates agrees with the true residual.
Measurement time_cgls(const Workload& workload, const Place& place, const ProjectorOptions& options, int repeats) {
  const Vector b = noise_in(workload.geometry.shape(), place);
  Vector x(workload.grid.shape(), place);
  Projector A(workload.grid, workload.geometry, options);
  std::vector<Timing> timings;
  Stopwatch stopwatch;
  const auto note_time = [&](Index iteration, double /*residual*/) {
    if (iteration > 1) timings.push_back({stopwatch.seconds()});
    stopwatch = {};
    return true;
  };
  const double claimed =
      solve(A, b, x, {.method = Method::cgls, .iterations = repeats + 1, .on_iteration = note_time}).back();
  Vector r(workload.geometry.shape(), place);
  A.forward(x, r);
  add(r, -1, b);
  return {timings, 2 * workload.updates(), 1, {{static_cast<float>(claimed)}, {norm(r) / norm(b)}, 1e-4}};
}

}  // namespace

const std::vector<std::string>& projector_tasks() {
  static const std::vector<std::string> tasks{"forward",      "adjoint",     "unmatched",  "forward-1",
                                              "adjoint-1",    "unmatched-1", "forward-60", "adjoint-60",
                                              "unmatched-60", "cgls"};
  return tasks;
}

Measurement time_projector(const std::string& task, const Workload& workload, const Place& place,
                           const ProjectorOptions& options, int repeats) {
  if (task == "cgls") return time_cgls(workload, place, options, repeats);
  const OperatorKind operation =
      task.starts_with("forward") ? OperatorKind::forward
                                  : (task.starts_with("adjoint") ? OperatorKind::adjoint : OperatorKind::unmatched);
  const std::size_t dash = task.find('-');
  const Index views = dash == std::string::npos ? workload.geometry.shape()[0] : std::stol(task.substr(dash + 1));
  return time_calls({operation, options.model, workload.grid, workload.geometry}, views, place, options, repeats);
}

}  // namespace ctrecon::bench
