#include "plan/job.hpp"

namespace ctrecon {

Part part_of(const Job& job, const Box& voxels) {
  Part part{voxels, {}, 0};
  if (!job.mask.touches(voxels)) return part;
  for (Index view = 0; view < job.views(); ++view) {
    const Shadow shadow = job.rays.shadow(view, voxels, job.filtered_columns);
    part.columns = std::max(part.columns, shadow.columns.size());
    if (shadow.rows.empty()) continue;
    part.rows = part.rows.empty()
                    ? shadow.rows
                    : Range{std::min(part.rows.begin, shadow.rows.begin), std::max(part.rows.end, shadow.rows.end)};
  }
  if (part.columns == 0) part.rows = {};
  return part;
}

}  // namespace ctrecon
