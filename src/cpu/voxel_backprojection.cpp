#include "cpu/backproject.hpp"
#include "cpu/computation.hpp"
#include "cpu/filter.hpp"

namespace ctrecon::cpu {
namespace {

class VoxelBackprojection final : public Computation {
 public:
  explicit VoxelBackprojection(const ExecutorSetup& setup)
      : setup_(setup), filter_(*setup.tables, setup.buffers.transforms), filtered_(setup.buffers) {}

  void add(const Step& step, const Pace& pace) override {
    const Job& job = setup_.job;
    const Box& voxels = step.part.output;
    const Index threads = setup_.device.processors;
    const Batch batch(job, setup_.buffers, step.part, step.box.z);
    filter_.apply(step, batch, filtered_);
    const KernelViews views = kernel_views(job, batch);
    const Index band_voxels = (Index{1} << 22) * threads;
    const Index band_lines = round_up(ceil_div(band_voxels, voxels.x.size() * voxels.z.size()), kBlockLines);
    for (const Range lines : cut(voxels.y, band_lines)) {
      backproject(filtered_, views, kernel_voxels(job, {voxels.x, lines, voxels.z}, step.values, step.values_box),
                  static_cast<int>(threads));
      if (!pace(static_cast<double>(lines.end - voxels.y.begin) / static_cast<double>(voxels.y.size()))) return;
    }
  }

  RowCounts take_non_finite() override { return filter_.take_non_finite(); }

 private:
  const ExecutorSetup& setup_;
  RowFilter filter_;
  FilteredViews filtered_;
};

}  // namespace

std::unique_ptr<Computation> voxel_backprojection(const ExecutorSetup& setup) {
  return std::make_unique<VoxelBackprojection>(setup);
}

}  // namespace ctrecon::cpu
