#include "adjoint_kernels.hpp"
#include "computation.hpp"

namespace ctrecon::cuda {
namespace {

/// Sets up the rays of a step once, and then adds them to the voxels, with one launch for each main axis.
class AdjointProjection final : public Computation {
 public:
  AdjointProjection(const AdjointOperation& operation, const Workplace& workplace)
      : workplace_(workplace),
        operation_(operation),
        rays_(workplace.allocator.device_memory(AdjointOperation::ray_bytes(workplace.setup.buffers))) {}

  void add(const Step& step, const Pace& /*pace*/) override {
    BatchRays batch{operation_.tracing.frame, {}};
    for (Index i = 0; i < step.box.z.size(); ++i) batch.at[i] = operation_.tracing.views[step.box.z.begin + i].rays;
    workplace_.launch(
        [&](cudaStream_t stream) { load_rays(operation_.model, batch, step.input(), rays(), stream); });
    for (int axis = 0; axis < 3; ++axis) spread_along(axis, step);
  }

 private:
  Ray* rays() const { return static_cast<Ray*>(rays_.get()); }

  void spread_along(int axis, const Step& step) const {
    AdjointViews batch{axis, false, 0, {}};
    Box met;
    for (Index index = step.box.z.begin; index < step.box.z.end; ++index) {
      const TracedView& view = operation_.tracing.views[index];
      const Window pixels = view.window(step.part.output, intersection(view.by_axis[axis], window_of(step.box)));
      const Box voxels = view.voxels_met(pixels, step.part.output);
      if (voxels.empty()) continue;
      met = hull(met, voxels);
      batch.start_near |= view.starts_near(step.part.output);
      batch.at[batch.count++] = {view.shadow, pixels, view.starts[axis], static_cast<int>(index)};
    }
    if (batch.count == 0) return;
    workplace_.launch([&](cudaStream_t stream) {
      spread_rays(operation_.model, {rays(), step.box, step.box}, batch, step.output(met),
                  workplace_.setup.device.processors, stream);
    });
  }

  const Workplace workplace_;
  const AdjointOperation& operation_;
  const DeviceMemory rays_;
};

}  // namespace

std::unique_ptr<Computation> make_computation(const AdjointOperation& adjoint, const Workplace& workplace) {
  return std::make_unique<AdjointProjection>(adjoint, workplace);
}

}  // namespace ctrecon::cuda
