#include "operators/operator.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/notice.hpp"
#include "operators/unmatched.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

FdkTables tables_for(Operation operation, const Grid& grid, const Geometry& geometry, Model model) {
  if (!(grid.voxel_size().minCoeff() >= 1e-12 && grid.voxel_size().maxCoeff() <= 1e12)) {
    throw InputError(with_option_names(
        "the voxel size must be from 1e-12 to 1e12 mm, for the sums to stay within float32; check `voxel_size`"));
  }
  if (operation == Operation::unmatched) return unmatched_tables(geometry, grid);
  FdkTables tables;
  tables.job = {.operation = operation,
                .volume = whole(grid.shape()),
                .scan = whole(geometry.shape()),
                .tracing = {geometry, grid},
                .model = model};
  return tables;
}

/// A table that the operation does not use stays empty.
template <class Entry>
void pick_entries(const std::vector<Entry>& all, std::span<const Index> views, std::vector<Entry>& picked) {
  if (views.empty() || all.empty()) {
    picked = all;
    return;
  }
  picked.clear();
  for (const Index view : views) picked.push_back(all[view]);
}

}  // namespace

Operator::Operator(Operation operation, const Grid& grid, const Geometry& geometry, const ProjectorOptions& options,
                   Index sharers, FaultHook fault_hook)
    : tables_(tables_for(operation, grid, geometry, options.model)), of_all_views_(tables_) {
  job_.views_to_allow_for = job_.views();
  job_.sharers = sharers;
  job_.precision = options.precision;
  if (part_of(job_, job_.output()).input.empty()) {
    notify(options.on_notice,
           "no ray meets the volume, so the result will be all zeros; check the geometry and the volume's center, "
           "which are in mm");
  }
  runner_.emplace(job_, job_.traces_rays() ? nullptr : &tables_,
                  RunnerOptions{options.devices, options.host_memory, options.on_notice, std::move(fault_hook)});
}

void Operator::select(std::span<const Index> views) {
  if (std::ranges::equal(views, selected_)) return;
  const Job& all = of_all_views_.job;
  for (const Index view : views) {
    if (!all.scan.z.contains(view)) {
      throw InputError(fmt::format("there is no view {}; the scan's are 0 to {}", view, all.views() - 1));
    }
  }
  if (!views.empty()) check_shape({std::ssize(views), all.scan.y.size(), all.columns()}, "the subset of views");
  selected_.assign(views.begin(), views.end());
  job_.scan.z.end = views.empty() ? all.views() : std::ssize(views);
  pick_entries(all.tracing.views, views, job_.tracing.views);
  pick_entries(all.perspective.matrices, views, job_.perspective.matrices);
  pick_entries(of_all_views_.weights, views, tables_.weights);
  runner_->job_changed();
}

}  // namespace ctrecon
