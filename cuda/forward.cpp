#include "computation.hpp"
#include "forward_kernels.hpp"
#include "layered_texture.hpp"

namespace ctrecon::cuda {
namespace {

/// Keeps a step's voxels in one texture for each main axis that the scan's rays have. A texture is zero around the
/// voxels, so the steps need not overlap, and their projections add up to that of the whole volume.
class ForwardProjection final : public Computation {
 public:
  ForwardProjection(const ForwardOperation& operation, const Workplace& workplace)
      : workplace_(workplace), operation_(operation) {
    for (int axis = 0; axis < 3; ++axis) {
      if (!operation_.tracing.axes[axis]) continue;
      textures_[axis].emplace(workplace.allocator, ForwardOperation::slices_along(axis, workplace.setup.buffers),
                              operation_.precision);
    }
  }

  void add(const Step& step, const Pace& pace) override {
    const Range all_views = step.part.output.z;
    std::array<bool, 3> filled{};
    for (const Range views : cut(all_views, ForwardViews::kCapacity)) {
      for (int axis = 0; axis < 3; ++axis) {
        const ForwardViews batch = rays_along(axis, views, step);
        if (batch.count == 0) continue;
        const LayeredTexture& texture = textures_[axis].value();
        if (!std::exchange(filled[axis], true)) fill(texture, axis, step);
        workplace_.launch([&](cudaStream_t stream) {
          project(operation_.model, operation_.precision, texture.texture(), step.input(), batch,
                  step.output(step.part.output), stream);
        });
      }
      if (!pace(static_cast<double>(views.end - all_views.begin) / static_cast<double>(all_views.size()))) return;
    }
  }

 private:
  ForwardViews rays_along(int axis, Range views, const Step& step) const {
    ForwardViews batch{operation_.tracing.frame, axis, false, 0, {}};
    for (Index index = views.begin; index < views.end; ++index) {
      const TracedView& view = operation_.tracing.views[index];
      const Window pixels = view.window(step.box, intersection(view.by_axis[axis], window_of(step.part.output)));
      if (pixels.empty()) continue;
      batch.start_near |= view.starts_near(step.box);
      batch.at[batch.count++] = {view.rays, pixels, view.starts[axis], static_cast<int>(index)};
    }
    return batch;
  }

  void fill(const LayeredTexture& texture, int axis, const Step& step) const {
    const TextureExtent extent = ForwardOperation::slices_along(axis, workplace_.setup.buffers);
    workplace_.launch([&](cudaStream_t stream) {
      fill_slices(step.input(), axis, texture.surface(), static_cast<int>(extent[0]), static_cast<int>(extent[1]),
                  stream);
    });
  }

  const Workplace workplace_;
  const ForwardOperation& operation_;
  std::array<std::optional<LayeredTexture>, 3> textures_;
};

}  // namespace

std::unique_ptr<Computation> make_computation(const ForwardOperation& forward, const Workplace& workplace) {
  return std::make_unique<ForwardProjection>(forward, workplace);
}

}  // namespace ctrecon::cuda
