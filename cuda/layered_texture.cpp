#include "layered_texture.hpp"

namespace ctrecon::cuda {
namespace {

cudaChannelFormatDesc format_of(Texel texel) {
  switch (texel) {
    case Texel::one_float: return {32, 0, 0, 0, cudaChannelFormatKindFloat};
    case Texel::four_halves: return {16, 16, 16, 16, cudaChannelFormatKindFloat};
  }
  __builtin_unreachable();
}

cudaTextureFilterMode filter_mode_of(Precision precision) {
  switch (precision) {
    case Precision::fast: return cudaFilterModeLinear;
    case Precision::exact: return cudaFilterModePoint;
  }
  __builtin_unreachable();
}

}  // namespace

LayeredTexture::LayeredTexture(const Allocator& allocator, const TextureExtent& size, Precision precision,
                               Texel texel) {
  const cudaChannelFormatDesc format = format_of(texel);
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
  sampling.filterMode = filter_mode_of(precision);
  texture_ = allocator.make<decltype(texture_)>("creating the texture", [&](cudaTextureObject_t* texture) {
    return cudaCreateTextureObject(texture, &resource, &sampling, nullptr);
  });
}

}  // namespace ctrecon::cuda
