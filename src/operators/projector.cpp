#include "ctrecon/projector.hpp"

#include <fmt/core.h>

#include <set>

#include "base/notice.hpp"
#include "devices/host.hpp"
#include "devices/spread_array.hpp"
#include "operators/batches.hpp"
#include "operators/operator.hpp"
#include "operators/planar_runner.hpp"
#include "plan/budgets.hpp"
#include "projectors/planar_projector.hpp"

namespace ctrecon {
namespace {

void run_or_enqueue(Runner& runner, ConstArrayView input, ArrayView output, const CallOptions& options,
                    const ProgressCallback& on_progress) {
  const bool forward = runner.job().operation->writes_scan;
  const auto source = array_source(input, input.shape, forward ? kVoxelArray : kProjectionArray);
  const auto sink = array_sink(output, output.shape, forward ? kProjectionArray : kVoxelArray, options.accumulate);
  if (on_progress || !runner.enqueue(*source, *sink, options.stream))
    runner.run(*source, *sink, on_progress, options.stream);
}

}  // namespace

struct Projector::State {
  State(Grid given_grid, Geometry given_geometry, ProjectorOptions given)
      : grid(std::move(given_grid)), geometry(std::move(given_geometry)), options(std::move(given)) {
    // Each operator and each subset of views has its own plan, so repeated notices are dropped.
    options.on_notice = [this, on_notice = options.on_notice](std::string_view notice) {
      if (notices.emplace(notice).second) notify(on_notice, std::string(notice));
    };
    forward.emplace(OperatorKind::forward, grid, geometry, options, kProjectorSharers);
    has_planar_rays = PlanarProjector::serves(geometry, grid, options.model);
  }

  Operator& backward_by(OperatorKind kind) {
    if (!backward || backward->kind() != kind) backward.emplace(kind, grid, geometry, options, kProjectorSharers);
    return *backward;
  }

  void call(OperatorKind kind, ConstArrayView input, ArrayView output, const CallOptions& call) {
    const bool is_forward = kind == OperatorKind::forward;
    check_views(call.views, whole(geometry.shape()));
    const Index views = call.views.empty() ? geometry.shape()[0] : std::ssize(call.views);
    const BatchItem scan{{views, geometry.rows(), geometry.columns()}, kProjectionArray};
    const BatchItem volume{grid.shape(), kVoxelArray};
    check_batch(call.batch, input, is_forward ? volume : scan, output, is_forward ? scan : volume);

    const bool takes_planes = has_planar_rays && kind != OperatorKind::unmatched &&
                              input.memory != Memory::spread && output.memory != Memory::spread;
    // The planar and the general operator of a direction have one share of the memory between them.
    PlanarRunner<PlanarProjector>& planar = is_forward ? planar_forward : planar_adjoint;
    if (takes_planes) {
      if (std::optional<Operator>& general = is_forward ? forward : backward) general->runner().free_buffers();
      (is_forward ? output.shape : input.shape) = {call.batch, views, geometry.columns()};
      Runner& runner = planar.for_batch(call.batch, runner_options(options, kProjectorSharers), [&] {
        return PlanarProjector(geometry, grid, options.model, is_forward, call.batch);
      });
      if (planar.operation().select(call.views)) runner.operation_changed();
      return run_or_enqueue(runner, input, output, call, call.on_progress);
    }
    planar.free_buffers();
    Operator& general = is_forward ? *forward : backward_by(kind);
    general.select(call.views);
    for (Index item = 0; item < call.batch; ++item) {
      run_or_enqueue(general.runner(), item_of(input, item, call.batch), item_of(output, item, call.batch), call,
                     progress_of_item(call.on_progress, item, call.batch));
    }
  }

  const Grid grid;
  const Geometry geometry;
  ProjectorOptions options;
  std::set<std::string> notices;
  std::optional<Operator> forward;
  std::optional<Operator> backward;
  bool has_planar_rays = false;
  PlanarRunner<PlanarProjector> planar_forward;
  PlanarRunner<PlanarProjector> planar_adjoint;
};

Projector::Projector(const Grid& grid, const Geometry& geometry, const ProjectorOptions& options)
    : state_(std::make_unique<State>(grid, geometry, options)) {}
Projector::Projector(Projector&& other) noexcept = default;
Projector& Projector::operator=(Projector&& other) noexcept = default;
Projector::~Projector() = default;

const Grid& Projector::grid() const { return state_->grid; }
const Geometry& Projector::geometry() const { return state_->geometry; }
const ProjectorOptions& Projector::options() const { return state_->options; }

void Projector::forward(ConstArrayView volume, ArrayView projections, const CallOptions& options) {
  state_->call(OperatorKind::forward, volume, projections, options);
}

void Projector::adjoint(ConstArrayView projections, ArrayView volume, const CallOptions& options) {
  state_->call(OperatorKind::adjoint, projections, volume, options);
}

void Projector::unmatched_backproject(ConstArrayView projections, ArrayView volume, const CallOptions& options) {
  state_->call(OperatorKind::unmatched, projections, volume, options);
}

Places Projector::spread(Index volumes, Index scans, const std::filesystem::path& scratch_folder) {
  constexpr Index kMostVectors = 1000;
  if (std::min(volumes, scans) < 1 || std::max(volumes, scans) > kMostVectors) {
    throw InputError(
        fmt::format("cannot spread {} volumes and {} scans; give 1 to {} of each", volumes, scans, kMostVectors));
  }
  const auto job_of_all_views = [](Operator& op) {
    op.select({});
    return Job{.operation = op.job().operation, .sharers = kProjectorSharers};
  };
  Operator& adjoint = state_->backward_by(OperatorKind::adjoint);
  const Job forward_job = job_of_all_views(*state_->forward);
  const Job adjoint_job = job_of_all_views(adjoint);
  const VectorCounts counts{volumes, scans};
  const VectorPlan plan = plan_vectors(forward_job, adjoint_job, adjoint.runner().rated_devices(),
                                       host_budget(state_->options.host_memory, host_device()), counts);
  Places places = places_of(plan, counts, scratch_folder);
  for (const std::string& notice : plan.notices) notify(state_->options.on_notice, notice);
  return places;
}

Place Projector::place_for(Index values) const {
  Place place;
  Index most_room = values - 1;
  for (const Device& device : state_->forward->runner().devices()) {
    // With both arrays on the GPU there are no tiles, and the input buffers take at most a third of the memory.
    const Index room = gpu_bytes_to_plan(std::min(device.free_bytes, device.memory_cap)) / 3 * 2 / kFloatBytes;
    if (device.gpu && device.problem.empty() && room > most_room) {
      place.gpu = device.gpu;
      most_room = room;
    }
  }
  if (!place.gpu) check_host_holds(values, "the vectors");
  return place;
}

}  // namespace ctrecon
