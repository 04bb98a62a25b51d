#include "computation.hpp"
#include "forward_kernels.hpp"
#include "layered_texture.hpp"

namespace ctrecon::cuda {
namespace {

/// Returns whether a step is the first of its part; see BrickOperation::steps_of().
bool is_first_brick(const Step& step) {
  const Box& input = step.part.input;
  return step.box.x.begin == input.x.begin && step.box.y.begin == input.y.begin &&
         step.box.z.begin == input.z.begin;
}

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
    if (operation_.may_bundle(workplace.setup.device, workplace.setup.buffers))
      table_ = workplace.allocator.device_memory(kBundleTableBytes);
  }

  void add(const Step& step, const Pace& pace) override {
    if (is_first_brick(step)) forms_bundles_.reset();
    const Range all_views = step.part.output.z;
    const Index bundled_views = views_to_bundle(step);
    filled_ = {};
    for (const Range views : cut(all_views, bundled_views > 0 ? bundled_views : ForwardViews::kCapacity)) {
      for (int axis = 0; axis < 3; ++axis)
        bundled_views > 0 ? add_bundles(axis, views, step) : add_rays(axis, views, step);
      if (!pace(static_cast<double>(views.end - all_views.begin) / static_cast<double>(all_views.size()))) return;
    }
  }

 private:
  /// What project_bundles() reads from the GPU's memory.
  struct BundleTable {
    ForwardViews::View views[kMostBundledViews];
    PeakRange peak_range;
  };
  static_assert(sizeof(BundleTable) <= kBundleTableBytes);

  BundleTable* table() const { return static_cast<BundleTable*>(table_.get()); }

  /// Returns the number of views that one launch of bundles takes, or 0 if the rays are followed singly.
  Index views_to_bundle(const Step& step) {
    const Device& device = workplace_.setup.device;
    if (table() == nullptr || !suits_bundles(shape_of(step.box)) ||
        !fills_bundles(step.part.output, device.processors)) {
      return 0;
    }
    if (!forms_bundles_) forms_bundles_ = forms_bundles(operation_.tracing, operation_.scan, operation_.volume);
    if (!forms_bundles_.value()) return 0;
    const Index most = std::min(device.most_updates_per_launch() / step.box.count(), kMostBundledViews);
    return most / kBundleViews * kBundleViews;
  }

  void add_rays(int axis, Range views, const Step& step) {
    ForwardViews batch{operation_.tracing.frame, axis, false, 0, {}};
    for (Index index = views.begin; index < views.end; ++index) {
      const ForwardViews::View view = rays_along(axis, index, step);
      if (view.pixels.empty()) continue;
      batch.start_near |= operation_.tracing.views[index].starts_near(step.box);
      batch.at[batch.count++] = view;
    }
    if (batch.count == 0) return;
    const cudaTextureObject_t texture = filled_texture(axis, step, nullptr);
    workplace_.launch([&](cudaStream_t stream) {
      project(operation_.model, operation_.precision, texture, step.input(), batch, step.output(step.part.output),
              stream);
    });
  }

  /// Returns the views that have rays along an axis. Before a gap that is longer than a bundle, copies without
  /// pixels complete the last bundle. The list is therefore never longer than the range of views.
  std::vector<ForwardViews::View> views_of_bundles(int axis, Range views, const Step& step) const {
    std::vector<ForwardViews::View> list;
    for (Index index = views.begin; index < views.end; ++index) {
      const ForwardViews::View view = rays_along(axis, index, step);
      if (view.pixels.empty()) continue;
      if (!list.empty() && index > list.back().index + kBundleViews)
        list.resize(round_up(std::ssize(list), kBundleViews),
                    {list.back().rays, {}, list.back().start, list.back().index});
      list.push_back(view);
    }
    return list;
  }

  void add_bundles(int axis, Range views, const Step& step) {
    const std::vector<ForwardViews::View> list = views_of_bundles(axis, views, step);
    if (list.empty()) return;
    workplace_.launch([&](cudaStream_t stream) { list_views(list, table()->views, stream); });
    const Box met = box_of_windows({0, std::ssize(list)}, [&](Index i) { return list[i].pixels; });
    const BundledViews bundled{operation_.tracing.frame,      axis,           table()->views,
                               static_cast<int>(list.size()), window_of(met), &table()->peak_range};
    const cudaTextureObject_t texture = filled_texture(axis, step, &table()->peak_range);
    workplace_.launch([&](cudaStream_t stream) {
      project_bundles(texture, step.input(), bundled, step.output(step.part.output), stream);
    });
  }

  ForwardViews::View rays_along(int axis, Index index, const Step& step) const {
    const TracedView& view = operation_.tracing.views[index];
    return {view.rays, view.window(step.box, intersection(view.by_axis[axis], window_of(step.part.output))),
            view.starts[axis], static_cast<int>(index)};
  }

  /// Returns the texture of an axis, after enqueuing its filling if this step has not yet done so. The step's first
  /// filling also finds the range of the voxels, unless `range` is null.
  cudaTextureObject_t filled_texture(int axis, const Step& step, PeakRange* range) {
    const LayeredTexture& texture = textures_[axis].value();
    if (std::ranges::count(filled_, true) > 0) range = nullptr;
    if (std::exchange(filled_[axis], true)) return texture.texture();
    const TextureExtent extent = ForwardOperation::slices_along(axis, workplace_.setup.buffers);
    workplace_.launch([&](cudaStream_t stream) {
      if (range != nullptr) check(cudaMemsetAsync(range, 0, sizeof *range, stream), "clearing a buffer");
      fill_slices(step.input(), axis, texture.surface(), static_cast<int>(extent[0]), static_cast<int>(extent[1]),
                  range, stream);
    });
    return texture.texture();
  }

  const Workplace workplace_;
  const ForwardOperation& operation_;
  std::array<std::optional<LayeredTexture>, 3> textures_;
  std::array<bool, 3> filled_{};
  /// The answer of forms_bundles(), which looks at every view. It is kept for one part only, because a Projector
  /// may give the operation another subset of views before its next call.
  std::optional<bool> forms_bundles_;
  DeviceMemory table_;
};

}  // namespace

std::unique_ptr<Computation> make_computation(const ForwardOperation& forward, const Workplace& workplace) {
  return std::make_unique<ForwardProjection>(forward, workplace);
}

}  // namespace ctrecon::cuda
