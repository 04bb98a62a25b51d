#include "layered_texture.hpp"

namespace ctrecon::cuda {

LayeredTexture::LayeredTexture(const Allocator& allocator, const TextureExtent& size, Precision precision,
                               Texel texel) {
  const auto format = texel == Texel::one_float ? cudaChannelFormatDesc{32, 0, 0, 0, cudaChannelFormatKindFloat}
                                                : cudaChannelFormatDesc{16, 16, 16, 16, cudaChannelFormatKindFloat};
  const cudaExtent extent{static_cast<std::size_t>(size[0]), static_cast<std::size_t>(size[1]),
                          static_cast<std::size_t>(size[2])};
  array_ = allocator.make<decltype(array_)>("allocating the texture", [&](cudaArray_t* array) {
    return cudaMalloc3DArray(array, &format, extent, cudaArrayLayered | cudaArraySurfaceLoadStore);
  });

  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeArray;
  resource.res.array.array = array_.get();
  surface_ = allocator.make<decltype(surface_)>("creating the surface", [&](cudaSurfaceObject_t* surface) {
    return cudaCreateSurfaceObject(surface, &resource);
  });

  cudaTextureDesc sampling{};
  sampling.addressMode[0] = sampling.addressMode[1] = cudaAddressModeBorder;
  sampling.filterMode = precision == Precision::fast ? cudaFilterModeLinear : cudaFilterModePoint;
  texture_ = allocator.make<decltype(texture_)>("creating the texture", [&](cudaTextureObject_t* texture) {
    return cudaCreateTextureObject(texture, &resource, &sampling, nullptr);
  });
}

}  // namespace ctrecon::cuda
