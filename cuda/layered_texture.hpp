#pragma once

#include "ctrecon/run.hpp"
#include "plan/buffers.hpp"
#include "resources.hpp"

namespace ctrecon::cuda {

enum class Texel { one_float, four_halves };

/// Filtered views, or slices of voxels, in a 2D layered array, which samples twice as fast as a 3D one. Zero beyond
/// its border.
class LayeredTexture {
 public:
  LayeredTexture(const Allocator& allocator, const TextureExtent& size, Precision precision,
                 Texel texel = Texel::one_float);

  cudaSurfaceObject_t surface() const { return surface_.get(); }
  /// It interpolates if the precision is fast, and gives single pixels if it is exact.
  cudaTextureObject_t texture() const { return texture_.get(); }

 private:
  Owned<cudaArray_t, cudaFreeArray> array_;
  Owned<cudaSurfaceObject_t, cudaDestroySurfaceObject> surface_;
  Owned<cudaTextureObject_t, cudaDestroyTextureObject> texture_;
};

}  // namespace ctrecon::cuda
