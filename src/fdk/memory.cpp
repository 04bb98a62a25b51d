#include "fdk/memory.hpp"

#include "fdk/cpu_layout.hpp"

namespace ctrecon {
namespace {

Index filtered_bytes_on_gpu(const FdkOperation& fdk, const Device& device, const Buffers& buffers) {
  const auto [width, height, layers] = TextureExtent{buffers.width, buffers.height, buffers.layers};
  switch (kernel_of(buffers)) {
    case Kernel::plain: return gpu_texture_bytes({width, height, layers});
    case Kernel::shared_memory:
      return CellLayout(footprint_on(fdk.tables.regularity, fdk.precision, device).value(), width, height, layers)
                 .count *
             kPackedPixelBytes;
    case Kernel::quarter_turns: return gpu_texture_bytes({width, height, layers}, kPackedPixelBytes);
  }
  __builtin_unreachable();
}

Index packed_views_per_step(const Buffers& buffers) {
  switch (kernel_of(buffers)) {
    case Kernel::plain: return 0;
    case Kernel::shared_memory:
    case Kernel::quarter_turns: return views_per_step(buffers);
  }
  __builtin_unreachable();
}

}  // namespace

FdkMemory::FdkMemory(const FdkOperation& fdk, const Device& device, const Buffers& buffers)
    : band_pixels(std::min(buffers.height + 2 * fdk.tables.halo_rows, fdk.scan.y.size()) * fdk.scan.x.size()),
      row_counts(fdk.scan.y.size() * Index{sizeof(BadSamples)}),
      transforms(buffers.scratch * fdk.tables.fft_length * 2 * kFloatBytes) {
  if (device.gpu) {
    flats = fdk.has_flat_images ? 2 * band_pixels * kFloatBytes : 0;
    texture = filtered_bytes_on_gpu(fdk, device, buffers);
    const Index packed_views = packed_views_per_step(buffers);
    unpacked = packed_views * buffers.width * buffers.height * kFloatBytes;
    peak_ranges = packed_views * kPeakRangeBytes;
    scales = packed_views * kFloatBytes;
    fft_workspace = transforms;
    spectrum = fdk.tables.fft_length * kFloatBytes;
  } else {
    texture = cpu_texture_floats(buffers) * kFloatBytes;
    transforms *= kCpuTransformRows / 2;
    fft_workspace = transforms;  // It holds the rows on their way into the transform, and the twiddle factors.
  }
}

Index most_texture_bytes(const Device& device, Kernel kernel) {
  constexpr Index kMaxIndex = std::numeric_limits<std::int32_t>::max();
  // The CPU's kernel holds its indices in 32-bit SIMD lanes.
  if (!device.gpu) return kMaxIndex * kFloatBytes;
  switch (kernel) {
    case Kernel::plain:
    case Kernel::quarter_turns: return kUnlimited;
    // This kernel forms some indices beyond its last cell, so it gets only half of the range.
    case Kernel::shared_memory: return kMaxIndex / 2 * kPackedPixelBytes;
  }
  __builtin_unreachable();
}

}  // namespace ctrecon
