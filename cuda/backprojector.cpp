#include "backprojector.hpp"

#include "backproject.hpp"
#include "base/precision.hpp"
#include "fdk/memory.hpp"
#include "layered_texture.hpp"

namespace ctrecon::cuda {
namespace {

TextureExtent extent_of(const Buffers& buffers) { return {buffers.width, buffers.height, buffers.layers}; }

class PlainBackprojector final : public Backprojector {
 public:
  PlainBackprojector(const FdkOperation& fdk, const Workplace& workplace)
      : workplace_(workplace),
        fdk_(fdk),
        texture_(workplace.allocator, extent_of(workplace.setup.buffers), fdk_.precision) {}

  FilterOutput begin(const Step& /*step*/) override { return {.surface = texture_.surface()}; }

  void add(const Step& /*step*/, const Batch& batch, const KernelVoxels& voxels) override {
    workplace_.launch([&](cudaStream_t stream) {
      backproject_plain(texture_.texture(), fdk_.precision, kernel_views(fdk_, batch), voxels, stream);
    });
  }

 private:
  const Workplace workplace_;
  const FdkOperation& fdk_;
  const LayeredTexture texture_;
};

/// The base of the kernels that read packed views. Filtered views are kept as floats until the range of their
/// values is known, and are then packed.
class PackingBackprojector : public Backprojector {
 public:
  FilterOutput begin(const Step& step) final {
    if (step.box_index == 0) {
      clear(peak_ranges_, sizes_.peak_ranges);
    }
    const Index first_view = step.box_index * buffers_.layers;
    return {.values = static_cast<float*>(floats_.get()) + first_view * buffers_.width * buffers_.height,
            .peak_ranges = static_cast<PeakRange*>(peak_ranges_.get()) + first_view};
  }

 protected:
  PackingBackprojector(const FdkOperation& fdk, const Workplace& workplace)
      : workplace_(workplace),
        fdk_(fdk),
        buffers_(workplace.setup.buffers),
        sizes_(fdk_, workplace.setup.device, buffers_),
        scales_(workplace.allocator.device_memory(sizes_.scales)),
        peak_ranges_(workplace.allocator.device_memory(sizes_.peak_ranges)),
        floats_(workplace.allocator.device_memory(sizes_.unpacked)) {}

  void clear(const DeviceMemory& memory, Index bytes) const {
    workplace_.launch(
        [&](cudaStream_t stream) { check(cudaMemsetAsync(memory.get(), 0, bytes, stream), "clearing a buffer"); });
  }

  FilteredRows filtered_rows(const Step& step, const Batch& batch) const {
    return {.values = static_cast<float*>(floats_.get()),
            .peak_ranges = static_cast<PeakRange*>(peak_ranges_.get()),
            .width = static_cast<int>(buffers_.width),
            .height = static_cast<int>(buffers_.height),
            .first_row = static_cast<int>(step.part.window_rows.begin - batch.first_row),
            .end_row = static_cast<int>(step.part.window_rows.end - batch.first_row)};
  }

  const Workplace workplace_;
  const FdkOperation& fdk_;
  const Buffers& buffers_;
  const FdkMemory sizes_;
  const DeviceMemory scales_;

 private:
  const DeviceMemory peak_ranges_;
  const DeviceMemory floats_;
};

SharedMemoryKernel kernel_for(const FdkOperation& fdk, const Device& device) {
  const Footprint footprint = footprint_on(fdk.tables.regularity, fdk.precision, device).value();
  const DetectorTilt tilt = kernel_variant(footprint.tilt_in(fdk.precision), !fdk.tables.turns.empty());
  return {fdk.precision, tilt, footprint, device.shared_bytes};
}

class SharedMemoryBackprojector final : public PackingBackprojector {
 public:
  SharedMemoryBackprojector(const FdkOperation& fdk, const Workplace& workplace)
      : PackingBackprojector(fdk, workplace),
        kernel_(kernel_for(fdk, workplace.setup.device)),
        memory_(workplace.allocator.device_memory(sizes_.texture)) {
    const CellLayout layout(kernel_.footprint, buffers_.width, buffers_.height, buffers_.layers);
    cells_ = {.values = static_cast<Cell*>(memory_.get()) + layout.origin,
              .width = static_cast<int>(buffers_.width + 1),
              .height = static_cast<int>(buffers_.height + 1),
              .row_stride = static_cast<int>(layout.row_stride),
              .view_stride = static_cast<int>(layout.view_stride),
              .root_scales = static_cast<float*>(scales_.get()),
              .corner = walks_straight(fdk_.precision, kernel_.tilt) ? 1.0F : 0.0F};
    clear(memory_, sizes_.texture);
  }

  void pack(const Step& step, const Batch& batch) override {
    workplace_.launch([&](cudaStream_t stream) {
      pack_cells(filtered_rows(step, batch), static_cast<int>(batch.views.size()), fdk_.precision, cells_, stream);
    });
  }

  void add(const Step& step, const Batch& batch, const KernelVoxels& voxels) override {
    const KernelViews views = kernel_views(fdk_, batch);
    const FilteredRows rows = filtered_rows(step, batch);
    workplace_.launch([&](cudaStream_t stream) { backproject_shared(kernel_, cells_, views, voxels, stream); });
    if (!is_fast(fdk_.precision)) return;
    workplace_.launch([&](cudaStream_t stream) { backproject_unpacked(rows, {}, views, voxels, stream); });
  }

 private:
  const SharedMemoryKernel kernel_;
  const DeviceMemory memory_;
  PackedCells cells_{};
};

class QuarterTurnBackprojector final : public PackingBackprojector {
 public:
  QuarterTurnBackprojector(const FdkOperation& fdk, const Workplace& workplace)
      : PackingBackprojector(fdk, workplace),
        texture_(workplace.allocator, extent_of(buffers_), Precision::fast, Texel::four_halves) {}

  void pack(const Step& step, const Batch& batch) override {
    workplace_.launch([&](cudaStream_t stream) {
      pack_quarters(filtered_rows(step, batch), static_cast<int>(batch.views.size()), channels_of(step), quarters(),
                    stream);
    });
  }

  void add(const Step& step, const Batch& batch, const KernelVoxels& voxels) override {
    const KernelViews views = kernel_views(fdk_, batch);
    const FilteredRows rows = filtered_rows(step, batch);
    workplace_.launch([&](cudaStream_t stream) { backproject_quarter_turns(quarters(), views, voxels, stream); });
    workplace_.launch(
        [&](cudaStream_t stream) { backproject_unpacked(rows, channels_of(step), views, voxels, stream); });
  }

 private:
  Channels channels_of(const Step& step) const {
    Channels channels;
    for (Index quarter = 0; quarter < step.boxes; ++quarter) {
      channels.first_views[(4 + fdk_.tables.regularity.quarter_turn * quarter) % 4] =
          static_cast<int>(quarter * buffers_.layers);
    }
    return channels;
  }
  PackedQuarters quarters() const {
    return {texture_.surface(), texture_.texture(), static_cast<float4*>(scales_.get())};
  }

  const LayeredTexture texture_;
};

}  // namespace

std::unique_ptr<Backprojector> make_backprojector(const FdkOperation& fdk, const Workplace& workplace) {
  switch (kernel_of(workplace.setup.buffers)) {
    case Kernel::plain: return std::make_unique<PlainBackprojector>(fdk, workplace);
    case Kernel::shared_memory: return std::make_unique<SharedMemoryBackprojector>(fdk, workplace);
    case Kernel::quarter_turns: return std::make_unique<QuarterTurnBackprojector>(fdk, workplace);
  }
  __builtin_unreachable();
}

}  // namespace ctrecon::cuda
