#pragma once

#include <cuda_runtime_api.h>

#include "geometry/block.hpp"
#include "projectors/ray_driven.hpp"

namespace ctrecon::cuda {

/// The rays of all views of one step.
struct BatchRays {
  RayFrame frame;
  ViewRays at[kMaxAdjointViews];
};

/// Enqueues a kernel that sets up each pixel's ray in the dense array `rays`. The ray's length is multiplied by the
/// pixel's value.
void load_rays(Model model, const BatchRays& views, const Block<const float>& pixels, Ray* rays,
               cudaStream_t stream);

/// Selects those of the loaded rays whose main axis is `axis`.
struct AdjointViews {
  struct View {
    ShadowBounds shadow;
    Window pixels;
    RayStart start;
    int index;
  };

  int axis;
  bool start_near;  ///< see TracedView::starts_near
  int count;
  View at[kMaxAdjointViews];
};

/// Enqueues a kernel that adds the rays to the voxels.
void spread_rays(Model model, const Block<const Ray>& rays, const AdjointViews& views, const Block<float>& voxels,
                 Index multiprocessors, cudaStream_t stream);

}  // namespace ctrecon::cuda
