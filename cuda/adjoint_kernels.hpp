#pragma once

#include <cuda_runtime_api.h>

#include "geometry/block.hpp"
#include "projectors/ray_driven.hpp"

namespace ctrecon::cuda {

/// The rays of each view in a box of pixels.
struct BatchRays {
  RayFrame frame;
  ViewRays at[kMaxAdjointViews];
};

/// Enqueues setting up the ray of each pixel, densely in `rays`, with the pixel's value as a factor of its length.
void load_rays(Model model, const BatchRays& views, const Block<const float>& pixels, Ray* rays,
               cudaStream_t stream);

/// Those of the loaded rays that have one main axis.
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

/// Enqueues adding the rays to the voxels.
void spread_rays(Model model, const Block<const Ray>& rays, const AdjointViews& views, const Block<float>& voxels,
                 Index multiprocessors, cudaStream_t stream);

}  // namespace ctrecon::cuda
