#include "backproject.hpp"
#include "backprojector.hpp"
#include "engine/arrays.hpp"
#include "filter.hpp"

namespace ctrecon::cuda {
namespace {

class VoxelBackprojection final : public Computation {
 public:
  VoxelBackprojection(const FdkOperation& fdk, const Workplace& workplace)
      : fdk_(fdk),
        workplace_(workplace),
        setup_(workplace.setup),
        slots_(make_slots(fdk, workplace)),
        filter_(fdk, workplace.allocator, setup_, workplace.stream),
        filtered_(workplace.allocator.event()) {}

  void upload_tables(const Part& part, Ring& uploads) override {
    if (!fdk_.has_flat_images || part.input.empty()) return;
    wait_for(filtered_);  // The previous part needs its own rows of the images until it is filtered.
    const Normalization& normalization = fdk_.tables.normalization;
    const Shape shape{1, fdk_.scan.y.size(), fdk_.scan.x.size()};
    const Box band{fdk_.scan.x, part.input.y, {0, 1}};
    uploads.upload(HostArraySource(normalization.dark_image.data(), shape), band, filter_.dark_image(), band,
                   workplace_.stream);
    uploads.upload(HostArraySource(normalization.gain_image.data(), shape), band, filter_.gain_image(), band,
                   workplace_.stream);
  }

  void add(const Step& step, const Pace& /*pace*/) override {
    hold(step, 0);
    if (step.box_index + 1 == step.boxes) add_held(0, step.part.output);
  }

  void hold(const Step& step, Index number) override {
    Slot& slot = slots_[number];
    slot.step = step;
    if (step.box_index == 0) slot.batch.emplace(fdk_, setup_.buffers, step.part, step.box.z);
    // Views that share texels must also have the same window on the detector.
    Batch own = slot.batch.value();
    own.views = step.box.z;
    filter_.apply(step, own, slot.backprojector->begin(step));
    record(filtered_, workplace_.stream);
    if (step.box_index + 1 == step.boxes) slot.backprojector->pack(step, slot.batch.value());
  }

  void add_held(Index number, const Box& slab) override {
    const auto& [backprojector, step, batch] = slots_[number];
    const Index slices_at_once = fdk_.kernel_traits(setup_.buffers.kernel).slices_at_once;
    if (const Box seen = fdk_.voxels_seen(step.box.z, slab); !seen.empty()) {
      for (const Box& voxels : slabs_to_launch(seen, step.boxes * step.box.z.size(), slices_at_once,
                                               setup_.device.most_updates_per_launch()))
        backprojector->add(step, batch.value(), kernel_voxels(fdk_, voxels, step));
    }
    if (FdkOperation::ends_part(step)) clear_beyond_planes(step, slab);
  }

  RowCounts take_bad_samples() override { return filter_.take_bad_samples(); }

 private:
  /// The filtered views of one step.
  struct Slot {
    std::unique_ptr<Backprojector> backprojector;
    Step step{};                   ///< the step's last box so far
    std::optional<Batch> batch{};  ///< the batch of the step's first box
  };

  static std::vector<Slot> make_slots(const FdkOperation& fdk, const Workplace& workplace) {
    std::vector<Slot> slots(std::max<Index>(workplace.setup.buffers.held_steps, 1));
    for (Slot& slot : slots) slot.backprojector = make_backprojector(fdk, workplace);
    return slots;
  }

  void clear_beyond_planes(const Step& step, const Box& voxels) const {
    for (Index z = voxels.z.begin; z < voxels.z.end; ++z) {
      const std::vector<Range> spans = fdk_.tables.mask.spans(voxels, z);
      if (spans.empty()) continue;
      float* const slice = step.values + step.values_box.offset(voxels.x.begin, voxels.y.begin, z);
      workplace_.launch([&](cudaStream_t stream) {
        clear_outside_spans(slice, step.values_box.x.size(), voxels.x, spans, stream);
      });
    }
  }

  const FdkOperation& fdk_;
  const Workplace workplace_;
  const ExecutorSetup& setup_;
  std::vector<Slot> slots_;
  RowFilter filter_;
  const Event filtered_;
};

}  // namespace

std::unique_ptr<Computation> make_computation(const FdkOperation& fdk, const Workplace& workplace) {
  return std::make_unique<VoxelBackprojection>(fdk, workplace);
}

}  // namespace ctrecon::cuda
