#include "fdk/linear_tables.hpp"

#include "fdk/tables.hpp"

namespace ctrecon {

std::vector<WeightedView> weighted_views_of(const FdkTables& tables) {
  std::vector<WeightedView> views;
  for (const SummedView& summed : summed_views(tables, {0, std::ssize(tables.weights)})) {
    const Index view = std::ssize(views);
    views.push_back({summed, tables.weights[view], tables.circle_of(view).redundancy});
  }
  return views;
}

std::vector<VoxelSpan> kept_spans(const FdkTables& tables) {
  const SeenVoxels& mask = tables.mask;
  const Box& volume = tables.perspective.volume;
  std::vector<Range> in_cylinder(volume.y.size());
  for (Index y = 0; y < volume.y.end; ++y) {
    for (Index x = 0; x < volume.x.end; ++x) {
      if (mask.cylinder().contains(static_cast<double>(x), static_cast<double>(y)))
        in_cylinder[y] = hull(in_cylinder[y], {x, x + 1});
    }
  }
  std::vector<VoxelSpan> kept;
  kept.reserve(volume.y.size() * volume.z.size());
  for (Index z = 0; z < volume.z.end; ++z) {
    const std::vector<Range> within_planes = mask.spans(volume, z);
    for (Index y = 0; y < volume.y.end; ++y) {
      const Range span = within_planes.empty() ? volume.x : within_planes[y];
      kept.push_back({static_cast<int>(std::max(span.begin, in_cylinder[y].begin)),
                      static_cast<int>(std::min(span.end, in_cylinder[y].end))});
    }
  }
  return kept;
}

}  // namespace ctrecon
