#pragma once

#include "ctrecon/run.hpp"
#include "plan/buffers.hpp"
#include "resources.hpp"

namespace ctrecon::cuda {

enum class Texel { one_float, four_halves };

/// Holds filtered views or slices of voxels in a 2D layered array, which is sampled twice as fast as a 3D array.
/// Samples beyond its border are 0.
class LayeredTexture {
 public:
  LayeredTexture(const Allocator& allocator, const TextureExtent& size, Precision precision,
                 Texel texel = Texel::one_float);

  cudaSurfaceObject_t surface() const { return surface_.get(); }
  /// The texture interpolates in fast precision, and returns single texels in exact precision.
  cudaTextureObject_t texture() const { return texture_.get(); }

 private:
  Owned<cudaArray_t, cudaFreeArray> array_;
  Owned<cudaSurfaceObject_t, cudaDestroySurfaceObject> surface_;
  Owned<cudaTextureObject_t, cudaDestroyTextureObject> texture_;
};

}  // namespace ctrecon::cuda
