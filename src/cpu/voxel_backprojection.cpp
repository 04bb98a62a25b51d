#include <algorithm>
#include <cmath>

#include "base/precision.hpp"
#include "cpu/backproject.hpp"
#include "cpu/computation.hpp"
#include "cpu/filter.hpp"

namespace ctrecon::cpu {
namespace {

/// Returns the fastest layout that is accurate enough. The choice depends on the whole scan and volume, and never
/// on a part, so that a split does not change the interpolation.
LaneLayout layout_for(const FdkOperation& fdk) {
  // In exact precision, the sheared lattice must add less than float32's rounding of the rays.
  const double steepest = is_fast(fdk.precision) ? kSteepestPatchSlope : 1e-5;
  const auto suits_patches = [&](const ViewMatrix<double>& matrix) {
    // Depths are near 1. Rounding can give a detector a trace of a tilt, far below what float32 resolves.
    const bool is_parallel_to_z = std::abs(matrix.depth[2]) * static_cast<double>(fdk.volume.z.size()) <= 0x1p-25;
    return is_parallel_to_z && std::abs(matrix.column[2]) < steepest * std::abs(matrix.row[2]);
  };
  const bool is_helix = !fdk.tables.turns.empty();
  return !is_helix && std::ranges::all_of(fdk.tables.perspective.matrices, suits_patches) ? LaneLayout::patch
                                                                                          : LaneLayout::run;
}

class VoxelBackprojection final : public Computation {
 public:
  VoxelBackprojection(const FdkOperation& fdk, const ExecutorSetup& setup)
      : fdk_(fdk),
        setup_(setup),
        layout_(layout_for(fdk)),
        filter_(fdk, setup.job.input_type(), setup.buffers.scratch),
        filtered_(setup.buffers) {}

  void add(const Step& step, const Pace& pace) override {
    const Box voxels = fdk_.voxels_seen(step.box.z, step.part.output);
    const Index threads = setup_.device.processors;
    const Batch batch(fdk_, setup_.buffers, step.part, step.box.z);
    filter_.apply(step, batch, filtered_);
    const KernelViews views = kernel_views(fdk_, batch);
    const Index band_voxels = (Index{1} << 22) * threads;
    const Index band_lines =
        round_up(ceil_div(band_voxels, std::max<Index>(voxels.x.size() * voxels.z.size(), 1)), kBlockLines);
    for (const Range lines : cut(voxels.y, band_lines)) {
      backproject(filtered_, views, kernel_voxels(fdk_, {voxels.x, lines, voxels.z}, step), layout_,
                  static_cast<int>(threads));
      if (!pace(static_cast<double>(lines.end - voxels.y.begin) / static_cast<double>(voxels.y.size()))) return;
    }
    if (FdkOperation::ends_part(step))
      fdk_.tables.mask.clear_beyond_planes(step.part.output, step.values, step.values_box);
  }

  RowCounts take_bad_samples() override { return filter_.take_bad_samples(); }

 private:
  const FdkOperation& fdk_;
  const ExecutorSetup& setup_;
  const LaneLayout layout_;
  RowFilter filter_;
  FilteredViews filtered_;
};

}  // namespace

std::unique_ptr<Computation> make_computation(const FdkOperation& fdk, const ExecutorSetup& setup) {
  return std::make_unique<VoxelBackprojection>(fdk, setup);
}

}  // namespace ctrecon::cpu
