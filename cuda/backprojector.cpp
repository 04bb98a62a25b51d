#include "backprojector.hpp"

#include "backproject.hpp"
#include "layered_texture.hpp"

namespace ctrecon::cuda {
namespace {

TextureExtent extent_of(const Buffers& buffers) { return {buffers.width, buffers.height, buffers.layers}; }

class PlainBackprojector final : public Backprojector {
 public:
  explicit PlainBackprojector(const Workplace& workplace)
      : workplace_(workplace),
        job_(workplace.setup.job),
        texture_(workplace.allocator, extent_of(workplace.setup.buffers), job_.precision) {}

  FilterOutput begin(const Step& /*step*/) override { return {.surface = texture_.surface()}; }

  void add(const Step& /*step*/, const Batch& batch, const KernelVoxels& voxels) override {
    workplace_.launch([&](cudaStream_t stream) {
      backproject_plain(texture_.texture(), job_.precision, kernel_views(job_, batch), voxels, stream);
    });
  }

 private:
  const Workplace workplace_;
  const Job& job_;
  const LayeredTexture texture_;
};

/// Filtered views wait as floats until their spreads are known, and are then packed.
class PackingBackprojector : public Backprojector {
 public:
  FilterOutput begin(const Step& step) final {
    if (step.quarter == 0) {
      clear(spreads_, sizes_.spreads);
    }
    const Index first_view = step.quarter * buffers_.layers;
    return {.values = static_cast<float*>(floats_.get()) + first_view * buffers_.width * buffers_.height,
            .spreads = static_cast<Spread*>(spreads_.get()) + first_view};
  }

 protected:
  explicit PackingBackprojector(const Workplace& workplace)
      : workplace_(workplace),
        job_(workplace.setup.job),
        buffers_(workplace.setup.buffers),
        sizes_(job_, workplace.setup.device, buffers_),
        scales_(workplace.allocator.device_memory(sizes_.scales)),
        spreads_(workplace.allocator.device_memory(sizes_.spreads)),
        floats_(workplace.allocator.device_memory(sizes_.unpacked)) {}

  void clear(const DeviceMemory& memory, Index bytes) const {
    workplace_.launch(
        [&](cudaStream_t stream) { check(cudaMemsetAsync(memory.get(), 0, bytes, stream), "clearing a buffer"); });
  }

  FilteredRows filtered_rows(const Step& step, const Batch& batch) const {
    return {.values = static_cast<float*>(floats_.get()),
            .spreads = static_cast<Spread*>(spreads_.get()),
            .width = static_cast<int>(buffers_.width),
            .height = static_cast<int>(buffers_.height),
            .first_row = static_cast<int>(step.part.rows.begin - batch.first_row),
            .end_row = static_cast<int>(step.part.rows.end - batch.first_row)};
  }

  const Workplace workplace_;
  const Job& job_;
  const Buffers& buffers_;
  const Allocations sizes_;
  const DeviceMemory scales_;

 private:
  const DeviceMemory spreads_;
  const DeviceMemory floats_;
};

class SharedMemoryBackprojector final : public PackingBackprojector {
 public:
  explicit SharedMemoryBackprojector(const Workplace& workplace)
      : PackingBackprojector(workplace),
        kernel_{job_.precision, job_.regularity.lean, footprint_on(job_, workplace.setup.device).value(),
                workplace.setup.device.shared_bytes},
        memory_(workplace.allocator.device_memory(sizes_.texture)) {
    const CellLayout layout(kernel_.footprint, buffers_.width, buffers_.height, buffers_.layers);
    cells_ = {.values = static_cast<Cell*>(memory_.get()) + layout.origin,
              .width = static_cast<int>(buffers_.width + 1),
              .height = static_cast<int>(buffers_.height + 1),
              .row_stride = static_cast<int>(layout.row_stride),
              .view_stride = static_cast<int>(layout.view_stride),
              .root_scales = static_cast<float*>(scales_.get())};
    clear(memory_, sizes_.texture);
  }

  void add(const Step& step, const Batch& batch, const KernelVoxels& voxels) override {
    const KernelViews views = kernel_views(job_, batch);
    const FilteredRows rows = filtered_rows(step, batch);
    workplace_.launch([&](cudaStream_t stream) { pack_cells(rows, views.count, job_.precision, cells_, stream); });
    workplace_.launch([&](cudaStream_t stream) { backproject_shared(kernel_, cells_, views, voxels, stream); });
    if (job_.precision == Precision::exact) return;
    workplace_.launch([&](cudaStream_t stream) { backproject_unpacked(rows, {}, views, voxels, stream); });
  }

 private:
  const SharedMemoryKernel kernel_;
  const DeviceMemory memory_;
  PackedCells cells_{};
};

class QuarterTurnBackprojector final : public PackingBackprojector {
 public:
  explicit QuarterTurnBackprojector(const Workplace& workplace)
      : PackingBackprojector(workplace),
        texture_(workplace.allocator, extent_of(buffers_), Precision::fast, Texel::four_halves) {}

  void add(const Step& step, const Batch& batch, const KernelVoxels& voxels) override {
    Channels channels;
    for (Index quarter = 0; quarter <= step.quarter; ++quarter) {
      channels.first_views[(4 + job_.regularity.quarter_turn * quarter) % 4] =
          static_cast<int>(quarter * buffers_.layers);
    }
    const PackedQuarters quarters{texture_.surface(), texture_.texture(), static_cast<float4*>(scales_.get())};
    const KernelViews views = kernel_views(job_, batch);
    const FilteredRows rows = filtered_rows(step, batch);
    workplace_.launch([&](cudaStream_t stream) { pack_quarters(rows, views.count, channels, quarters, stream); });
    workplace_.launch([&](cudaStream_t stream) { backproject_quarter_turns(quarters, views, voxels, stream); });
    workplace_.launch([&](cudaStream_t stream) { backproject_unpacked(rows, channels, views, voxels, stream); });
  }

 private:
  const LayeredTexture texture_;
};

}  // namespace

std::unique_ptr<Backprojector> make_backprojector(const Workplace& workplace) {
  switch (workplace.setup.buffers.kernel) {
    case Kernel::quarter_turns: return std::make_unique<QuarterTurnBackprojector>(workplace);
    case Kernel::shared_memory: return std::make_unique<SharedMemoryBackprojector>(workplace);
    case Kernel::plain: break;
  }
  return std::make_unique<PlainBackprojector>(workplace);
}

}  // namespace ctrecon::cuda
