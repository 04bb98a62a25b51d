#pragma once

#include <cuda_runtime_api.h>

#include <span>

#include "ctrecon/run.hpp"
#include "geometry/block.hpp"
#include "geometry/window.hpp"
#include "peak_range.hpp"
#include "projectors/bundles.hpp"

namespace ctrecon::cuda {

/// Selects, in several views, the rays whose main axis is `axis`.
struct ForwardViews {
  static constexpr int kCapacity = 30;  // More views would not fit in a kernel's parameters.

  struct View {
    ViewRays rays;
    Window pixels;
    RayStart start;
    int index;
  };

  RayFrame frame;
  int axis;
  bool start_near;  ///< see TracedView::starts_near
  int count;
  View at[kCapacity];
};

/// Enqueues copying voxels to a texture whose layers are their slices along `axis`. The rest of each layer, up to
/// `width` x `height`, becomes 0. Unless `range` is null, the voxels are added to it.
void fill_slices(const Block<const float>& voxels, int axis, cudaSurfaceObject_t surface, int width, int height,
                 PeakRange* range, cudaStream_t stream);

/// Enqueues adding each ray's line integral through the voxels to its pixel. `texture` must hold the voxels.
void project(Model model, Precision precision, cudaTextureObject_t texture, const Block<const float>& voxels,
             const ForwardViews& views, const Block<float>& pixels, cudaStream_t stream);

/// The views of one launch of project_bundles(). The pointers lead to the GPU's memory.
struct BundledViews {
  RayFrame frame;
  int axis;
  const ForwardViews::View* list;
  int count;
  /// This window holds the pixels of all the views.
  Window hull;
  const PeakRange* peak_range;
};

/// Enqueues copying the views to a list on the GPU, which can hold more of them than a kernel's parameters.
void list_views(std::span<const ForwardViews::View> views, ForwardViews::View* list, cudaStream_t stream);

/// Does the work of project() for the interpolated model in fast precision, if the scan forms_bundles().
void project_bundles(cudaTextureObject_t texture, const Block<const float>& voxels, const BundledViews& views,
                     const Block<float>& pixels, cudaStream_t stream);

}  // namespace ctrecon::cuda
