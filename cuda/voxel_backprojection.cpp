#include "backprojector.hpp"
#include "engine/arrays.hpp"
#include "filter.hpp"

namespace ctrecon::cuda {
namespace {

class VoxelBackprojection final : public Computation {
 public:
  explicit VoxelBackprojection(const Workplace& workplace)
      : workplace_(workplace),
        setup_(workplace.setup),
        backprojector_(make_backprojector(workplace)),
        filter_(workplace.allocator, setup_, workplace.stream),
        filtered_(workplace.allocator.event()) {}

  void upload_tables(const Part& part, Ring& uploads) override {
    const Job& job = setup_.job;
    if (!job.has_flat_images || part.input.empty()) return;
    wait_for(filtered_);  // the part before still needs its own rows until then
    const Normalization& normalization = setup_.tables->normalization;
    const Shape shape{1, job.scan.y.size(), job.columns()};
    const Box band{job.scan.x, part.input.y, {0, 1}};
    uploads.upload(HostArraySource(normalization.dark_image.data(), shape), band, filter_.dark_image(),
                   workplace_.stream);
    uploads.upload(HostArraySource(normalization.gain_image.data(), shape), band, filter_.gain_image(),
                   workplace_.stream);
  }

  void add(const Step& step, const Pace& /*pace*/) override {
    const Job& job = setup_.job;
    if (step.quarter == 0) batch_.emplace(job, setup_.buffers, step.part, step.box.z);
    // Views that share texels must share their windows too.
    Batch own = batch_.value();
    own.views = step.box.z;
    filter_.apply(step, own, backprojector_->begin(step));
    record(filtered_, workplace_.stream);
    if (step.quarter + 1 < step.quarters) return;
    backprojector_->add(step, batch_.value(), kernel_voxels(job, step.part.output, step.values, step.values_box));
  }

  RowCounts take_non_finite() override { return filter_.take_non_finite(); }

 private:
  const Workplace workplace_;
  const ExecutorSetup& setup_;
  const std::unique_ptr<Backprojector> backprojector_;
  std::optional<Batch> batch_;  ///< of the step's first quarter
  RowFilter filter_;
  const Event filtered_;
};

}  // namespace

std::unique_ptr<Computation> voxel_backprojection(const Workplace& workplace) {
  return std::make_unique<VoxelBackprojection>(workplace);
}

}  // namespace ctrecon::cuda
