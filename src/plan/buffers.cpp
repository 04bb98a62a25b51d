#include "plan/buffers.hpp"

#include <bit>

namespace ctrecon {
namespace {

constexpr Index kComplexBytes = 2 * kFloatBytes;

/// CUDA does not document how it pads an array. This allows for blocks of up to 32 x 128 floats.
Index gpu_texture_floats(const Buffers& buffers) {
  const auto block_height =
      static_cast<Index>(std::bit_ceil<std::uint64_t>(std::clamp<Index>(buffers.height, 8, 128)));
  return round_up(buffers.width, 32) * round_up(buffers.height, block_height) * buffers.layers;
}

}  // namespace

Index cpu_texture_floats(const Buffers& buffers) {
  return kCpuPadRows + (buffers.width + 2 * kCpuPadColumns) * cpu_column_stride(buffers.height) * buffers.layers +
         kCpuTailFloats;
}

Allocations::Allocations(const Job& job, const Device& device, const Buffers& buffers)
    : transforms(buffers.transforms * job.fft_length * kComplexBytes),
      tiles(buffers.tiles * buffers.tile_voxels * kFloatBytes) {
  const Index band = buffers.height * job.columns();
  if (!in_place(job.source, device)) raw_views = buffers.layers * band * size_of(job.source.type);
  if (device.gpu) {
    flats = job.has_flat_images ? 2 * band * kFloatBytes : 0;
    texture = gpu_texture_floats(buffers) * kFloatBytes;
    fft_workspace = transforms;
    spectrum = job.fft_length * kFloatBytes;
  } else {
    texture = cpu_texture_floats(buffers) * kFloatBytes;
    fft_workspace = 2 * transforms;  // the spectrum of the rows, and the twiddle factors
  }
}

}  // namespace ctrecon
