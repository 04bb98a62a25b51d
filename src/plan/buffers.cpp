#include "plan/buffers.hpp"

#include <bit>

namespace ctrecon {
namespace {

constexpr Index kComplexBytes = 2 * kFloatBytes;

/// CUDA does not document how it pads an array. This allows for blocks of up to 32 x 128 texels.
Index gpu_texture_bytes(const TextureExtent& extent, Index texel_bytes = kFloatBytes) {
  const auto [width, height, layers] = extent;
  const auto block_height = static_cast<Index>(std::bit_ceil<std::uint64_t>(std::clamp<Index>(height, 8, 128)));
  return round_up(width, 32) * round_up(height, block_height) * layers * texel_bytes;
}

Index filtered_bytes(const Job& job, const Device& device, const Buffers& buffers) {
  if (buffers.kernel == Kernel::shared_memory) {
    return CellLayout(footprint_on(job, device).value(), buffers.width, buffers.height, buffers.layers).count *
           kPackedPixelBytes;
  }
  return gpu_texture_bytes({buffers.width, buffers.height, buffers.layers},
                           buffers.kernel == Kernel::plain ? kFloatBytes : kPackedPixelBytes);
}

}  // namespace

Buffers Buffers::grown_to_hold(const Buffers& other) const {
  Buffers grown = *this;
  for (Index Buffers::*size : {&Buffers::tile_values, &Buffers::width, &Buffers::height, &Buffers::slot_bytes}) {
    grown.*size = std::max(this->*size, other.*size);
  }
  return grown;
}

TextureExtent Buffers::slices_along(int axis) const {
  const TextureExtent step{width, height, layers};
  return {step[across(axis, 0)], step[across(axis, 1)], step[axis]};
}

Index cpu_texture_floats(const Buffers& buffers) {
  return kCpuPadRows + (buffers.width + 2 * kCpuPadColumns) * cpu_column_stride(buffers.height) * buffers.layers +
         kCpuTailFloats;
}

Allocations::Allocations(const Job& job, const Device& device, const Buffers& buffers)
    : tiles(buffers.tiles * buffers.tile_values * kFloatBytes) {
  if (job.traces_rays()) {
    const Index step = buffers.width * buffers.height * buffers.layers;
    if (!in_place(job.source, device)) raw_input = step * kFloatBytes;
    if (!device.gpu) return;
    if (job.operation == Operation::adjoint) rays = step * Index{sizeof(Ray)};
    for (int axis = 0; axis < 3 && job.operation == Operation::forward; ++axis) {
      if (job.tracing.axes[axis]) texture += gpu_texture_bytes(buffers.slices_along(axis));
    }
    return;
  }
  transforms = buffers.transforms * job.fft_length * kComplexBytes;
  const Index band = std::min(buffers.height + 2 * job.halo_rows, job.scan.y.size()) * job.columns();
  row_counts = job.scan.y.size() * Index{sizeof(unsigned long long)};
  if (!in_place(job.source, device)) raw_input = buffers.views_per_step() * band * size_of(job.source.type);
  if (device.gpu) {
    flats = job.has_flat_images ? 2 * band * kFloatBytes : 0;
    texture = filtered_bytes(job, device, buffers);
    const Index packed_views = buffers.kernel == Kernel::plain ? 0 : buffers.views_per_step();
    unpacked = packed_views * buffers.width * buffers.height * kFloatBytes;
    spreads = packed_views * kSpreadBytes;
    scales = packed_views * kFloatBytes;
    fft_workspace = transforms;
    spectrum = job.fft_length * kFloatBytes;
  } else {
    texture = cpu_texture_floats(buffers) * kFloatBytes;
    transforms *= kCpuTransformRows / 2;
    fft_workspace = 2 * transforms;  // the spectrum of the rows, and the twiddle factors
  }
}

}  // namespace ctrecon
