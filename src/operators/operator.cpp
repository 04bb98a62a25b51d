#include "operators/operator.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/notice.hpp"
#include "options/messages.hpp"
#include "projectors/unmatched.hpp"

namespace ctrecon {
namespace {

/// Copies the entries of the listed views from a table, or all entries if the list is empty.
template <class Entry>
void pick_entries(const std::vector<Entry>& all, std::span<const Index> views, std::vector<Entry>& picked) {
  if (views.empty()) {
    picked = all;
    return;
  }
  picked.clear();
  for (const Index view : views) picked.push_back(all[view]);
}

void pick_views(const RayDrivenOperation& all, std::span<const Index> views, RayDrivenOperation& picked) {
  pick_entries(all.tracing.views, views, picked.tracing.views);
}

void pick_views(const FootprintOperation& all, std::span<const Index> views, FootprintOperation& picked) {
  pick_entries(all.shadows, views, picked.shadows);
}

void pick_views(const FdkOperation& all, std::span<const Index> views, FdkOperation& picked) {
  pick_entries(all.tables.perspective.matrices, views, picked.tables.perspective.matrices);
  pick_entries(all.tables.weights, views, picked.tables.weights);
  // The other bounds of the regularity hold for any subset.
  picked.tables.regularity.quarter_turn = views.empty() ? all.tables.regularity.quarter_turn : 0;
}

/// Makes the operation of a kind, and passes it to `use` with its own type.
template <class Use>
void with_operation(OperatorKind kind, const Grid& grid, const Geometry& geometry, const ProjectorOptions& options,
                    Use use) {
  const bool follows_rays = options.model != Model::footprint;
  switch (kind) {
    case OperatorKind::forward:
      return follows_rays ? use(ForwardOperation(geometry, grid, options.model, options.precision))
                          : use(FootprintForward(geometry, grid));
    case OperatorKind::adjoint:
      return follows_rays ? use(AdjointOperation(geometry, grid, options.model, options.precision))
                          : use(FootprintAdjoint(geometry, grid));
    case OperatorKind::unmatched: return use(FdkOperation(unmatched_tables(geometry, grid), options.precision));
  }
}

}  // namespace

RunnerOptions runner_options(const ProjectorOptions& options, Index sharers, FaultHook fault_hook) {
  return {.devices = options.devices,
          .host_memory = options.host_memory,
          .on_notice = options.on_notice,
          .fault_hook = std::move(fault_hook),
          .sharers = sharers};
}

void check_views(std::span<const Index> views, const Box& scan) {
  for (const Index view : views) {
    if (!scan.z.contains(view))
      throw InputError(fmt::format("there is no view {}; the scan's are 0 to {}", view, scan.z.size() - 1));
  }
  if (!views.empty()) check_shape({std::ssize(views), scan.y.size(), scan.x.size()}, "the subset of views");
}

AnyOperation operation_for(OperatorKind kind, const Grid& grid, const Geometry& geometry,
                           const ProjectorOptions& options) {
  AnyOperation any;
  with_operation(kind, grid, geometry, options, [&]<class ConcreteOperation>(ConcreteOperation operation) {
    any = std::make_shared<const ConcreteOperation>(std::move(operation));
  });
  return any;
}

template <class ConcreteOperation>
void Operator::open(ConcreteOperation of_all_views, RunnerOptions options) {
  of_all_views.views_to_allow_for = of_all_views.views();
  if (of_all_views.part_of(of_all_views.output()).input.empty()) {
    warn(options.on_notice,
         "no ray meets the volume, so the result will be all zeros; check the geometry and the volume's center, "
         "which are in mm");
  }
  const auto in_use = std::make_shared<ConcreteOperation>(of_all_views);
  use_views_ = [all = std::move(of_all_views), in_use](std::span<const Index> views) {
    in_use->scan.z.end = views.empty() ? all.views() : std::ssize(views);
    pick_views(all, views, *in_use);
  };
  runner_.emplace(in_use, std::move(options));
}

Operator::Operator(OperatorKind kind, const Grid& grid, const Geometry& geometry, const ProjectorOptions& options,
                   Index sharers, FaultHook fault_hook)
    : kind_(kind), whole_scan_(whole(geometry.shape())) {
  if (!(grid.voxel_size().minCoeff() >= 1e-12 && grid.voxel_size().maxCoeff() <= 1e12)) {
    throw InputError(with_option_names(
        "the voxel size must be from 1e-12 to 1e12 mm, for the sums to stay within float32; check `voxel_size`"));
  }
  const RunnerOptions run = runner_options(options, sharers, std::move(fault_hook));
  with_operation(kind, grid, geometry, options, [&](auto operation) { open(std::move(operation), run); });
}

void Operator::select(std::span<const Index> views) {
  if (std::ranges::equal(views, selected_)) return;
  check_views(views, whole_scan_);
  selected_.assign(views.begin(), views.end());
  use_views_(views);
  runner_->operation_changed();
}

}  // namespace ctrecon
