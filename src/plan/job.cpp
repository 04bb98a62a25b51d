#include "plan/job.hpp"

namespace ctrecon {
namespace {

Part part_by_voxels(const Job& job, const Box& voxels) {
  if (!job.mask.touches(voxels)) return {voxels};
  Range rows;
  Index columns = 0;
  for (Index view = 0; view < job.views(); ++view) {
    const Shadow shadow = job.perspective.shadow(view, voxels, job.filtered_columns);
    columns = std::max(columns, shadow.columns.size());
    rows = hull(rows, shadow.rows);
  }
  if (columns == 0 || rows.empty()) return {voxels};
  return {voxels,
          intersection(job.scan, {job.scan.x, {rows.begin - job.halo_rows, rows.end + job.halo_rows}, job.scan.z}),
          rows, columns};
}

Box voxels_met(const Job& job, const Box& pixels) {
  Box met;
  for (Index view = pixels.z.begin; view < pixels.z.end && met != job.volume; ++view) {
    met = hull(met, job.tracing.views[view].voxels_met(window_of(pixels), job.volume));
  }
  return met;
}

Box pixels_met(const Job& job, const Box& voxels) {
  Box met;
  for (Index view = 0; view < job.views(); ++view) {
    const Window window = job.tracing.views[view].window(voxels, window_of(job.scan));
    met =
        hull(met, {{window.column_begin, window.column_end}, {window.row_begin, window.row_end}, {view, view + 1}});
  }
  return met;
}

}  // namespace

Part part_of(const Job& job, const Box& output) {
  if (!job.traces_rays()) return part_by_voxels(job, output);
  return {output, job.operation == Operation::forward ? voxels_met(job, output) : pixels_met(job, output)};
}

}  // namespace ctrecon
