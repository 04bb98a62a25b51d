#include "transfers.hpp"

#include "devices/gpu_memory.hpp"

namespace ctrecon::cuda {

Transfers::Transfers(const Allocator& allocator, const ExecutorSetup& setup)
    : context_(allocator.context()), setup_(setup) {
  const Job& job = setup.job;
  const Buffers& buffers = setup.buffers;
  const InputBytes input = Allocations(job, setup.device, buffers).input;
  if (input.part_tables > 0 || job.source.stages || (input.step > 0 && !job.source.is_on_gpus()))
    uploads_.emplace(allocator, kUploadSlots, buffers.slot_bytes);
  if (buffers.tiles > 0 && !job.sink.is_on_gpus()) {
    const Context::Scope scope(context_.whole_card());
    downloads_.emplace(Allocator(context_.whole_card(), [&] { setup.before(DeviceStep::allocation); }),
                       kDownloadSlots, buffers.slot_bytes);
  }
}

Transfers::~Transfers() {
  if (uploads_) context_.while_current([this] { cudaStreamSynchronize(uploads_->stream().get()); });
  if (downloads_)
    context_.whole_card().while_current([this] { cudaStreamSynchronize(downloads_->stream().get()); });
}

std::optional<GpuBlock> Transfers::find_here(const Source& source, const Box& box) const {
  const Storage& storage = setup_.job.source;
  const std::optional<GpuBlock> block = storage.gpu || !storage.pieces.empty() ? source.on_gpu(box) : std::nullopt;
  return block && block->gpu == setup_.device.gpu ? block : std::nullopt;
}

void Transfers::fetch(const Source& source, const Box& box, void* to, const Box& to_box, const Stream& user) {
  const Storage& storage = setup_.job.source;
  for (const Box& piece : storage.cut_at_pieces(box)) {
    const std::optional<GpuBlock> block =
        storage.gpu || !storage.pieces.empty() ? source.on_gpu(piece) : std::nullopt;
    if (block) {
      copy_between_cards(piece, *block, {static_cast<float*>(to), to_box, setup_.device.gpu.value()}, false);
    } else {
      uploads_.value().upload(source, piece, to, to_box, user);
    }
  }
}

void Transfers::deliver(const GpuBlock& from, const Box& box, Sink& sink, bool adds) {
  for (const Box& piece : setup_.job.sink.cut_at_pieces(box)) {
    if (const std::optional<GpuBlock> block = sink.on_gpu(piece)) {
      copy_between_cards(piece, from, *block, adds);
    } else {
      downloads_.value().download(from.values, from.box, piece, sink, adds);
    }
  }
}

}  // namespace ctrecon::cuda
