#include "projectors/planar_fdk.hpp"

#include "fdk/ramp.hpp"

namespace ctrecon {
namespace {

enum PlanarFdkTable : std::size_t { kViewsTable, kKeptTable, kResponseTable };

ViewSums sums_in_slice(const FdkTables& tables, const Box& voxels) {
  return {tables, nullptr, {{voxels.x, voxels.y, {0, 1}}, 1}};
}

}  // namespace

bool PlanarFdk::serves(const FdkTables& tables) {
  // Only the tables of a fan beam have no copies of the detector's first and last row.
  const Perspective& perspective = tables.perspective;
  return perspective.sampled_rows.size() == 1 && tables.resampling.empty() && tables.filtered_columns.size() > 1;
}

PlanarFdk::PlanarFdk(FdkTables tables, bool is_transposed, Index batch)
    : PlanarOperation(shape_of(tables.perspective.volume),
                      {std::ssize(tables.weights), 1, tables.perspective.detector_columns.size()}, is_transposed,
                      batch),
      fdk_(std::move(tables)),
      views_(weighted_views_of(fdk_)),
      kept_(kept_spans(fdk_)),
      response_(impulse_response_of(fdk_.spectrum)) {}

std::vector<std::span<const std::byte>> PlanarFdk::tables() const {
  return {std::as_bytes(std::span(views_)), std::as_bytes(std::span(kept_)), std::as_bytes(std::span(response_))};
}

Index PlanarFdk::views_at_once(const Buffers& buffers) const {
  // The filtered rows take up to twice the memory of the interleaved voxels, so that they shrink with the brick.
  return std::clamp<Index>(4 * buffers.width * buffers.height / fdk_.filtered_columns.size(), 1,
                           views_per_launch());
}

Index PlanarFdk::scratch_quads(const Buffers& buffers) const {
  const Index filtered = quads_for(buffers.layers) * fdk_.filtered_columns.size();
  if (writes_scan) return interleaved_quads(buffers) + filtered * views_at_once(buffers);
  return (quads_for(buffers.layers) * buffers.width + filtered) * buffers.height;
}

InterleavedRows PlanarFdk::rows_at(Quad* values, Range columns, Range views, const PlanarWork& work) const {
  return {values, work.table<WeightedView>(kViewsTable) + views.begin,
          static_cast<int>(columns.begin - middle_index(scan.x)), static_cast<int>(columns.size()),
          static_cast<int>(views.size())};
}

void PlanarFdk::add(const Step& step, const PlanarWork& work) const {
  writes_scan ? transpose(step, work) : reconstruct(step, work);
}

void PlanarFdk::reconstruct(const Step& step, const PlanarWork& work) const {
  const int quads = quads_for(step.box.z.size());
  const InterleavedRows weighted = rows_at(work.scratch, step.box.x, step.box.y, work);
  const InterleavedRows filtered =
      rows_at(work.scratch + quads * weighted.plane(), fdk_.filtered_columns, step.box.y, work);
  const Box voxels{step.part.output.x, step.part.output.y, step.box.z};
  if (work.run({quads, weighted.views, weighted.columns}, WeighFans{step.input(), weighted}) &&
      work.run_for_quads<FilterFans>(quads, filtered.views, filtered.columns, weighted, filtered,
                                     work.table<float>(kResponseTable))) {
    work.run_for_quads<BackprojectFans>(quads, voxels.y.size(), voxels.x.size(), filtered, step.output(voxels),
                                        sums_in_slice(fdk_, voxels), work.table<VoxelSpan>(kKeptTable));
  }
}

void PlanarFdk::transpose(const Step& step, const PlanarWork& work) const {
  const InterleavedVoxels voxels = interleave_voxels(step, work, work.table<VoxelSpan>(kKeptTable));
  const Buffers brick{.width = step.box.x.size(), .height = step.box.y.size(), .layers = step.box.z.size()};
  const Box& pixels = step.part.output;
  for (const Range views : cut(pixels.y, views_at_once(brick))) {
    const InterleavedRows rows =
        rows_at(work.scratch + interleaved_quads(brick), fdk_.filtered_columns, views, work);
    if (!work.run_for_quads<GatherFans>(voxels.quads, rows.views, rows.columns, voxels, rows,
                                        sums_in_slice(fdk_, step.box)) ||
        !work.run_for_quads<FilterAndWeighFans>(
            voxels.quads, rows.views, pixels.x.size(), rows, step.output({pixels.x, views, step.box.z}),
            work.table<float>(kResponseTable), static_cast<int>(middle_index(scan.x)))) {
      return;
    }
  }
}

}  // namespace ctrecon
