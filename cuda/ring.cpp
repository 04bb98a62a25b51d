#include "ring.hpp"

namespace ctrecon::cuda {

Ring::Ring(const Allocator& allocator, Index slots, Index slot_bytes)
    : slot_bytes_(slot_bytes), memory_(allocator.pinned_memory(slots * slot_bytes)), stream_(allocator.stream()) {
  for (Index i = 0; i < slots; ++i) copied_.push_back(allocator.event());
}

std::byte* Ring::slot(std::size_t turn) const {
  return static_cast<std::byte*>(memory_.get()) + turn % copied_.size() * slot_bytes_;
}

void Ring::upload(const Source& source, const Box& box, void* to, const Stream& user) {
  const Index sample_bytes = size_of(source.storage().type);
  for (const Box& piece : contiguous_pieces(box, slot_bytes_ / sample_bytes)) {
    wait_for(copied(++turn_));
    source.read(piece, slot(turn_));
    check(cudaMemcpyAsync(static_cast<std::byte*>(to) + box.offset(piece) * sample_bytes, slot(turn_),
                          piece.count() * sample_bytes, cudaMemcpyHostToDevice, stream_.get()),
          "copying input to the GPU");
    record(copied(turn_), stream_);
  }
  wait_for(copied(turn_), user);
}

void Ring::download(const float* from, const Box& box, Sink& sink) {
  const std::vector<Box> pieces = contiguous_pieces(box, slot_bytes_ / kFloatBytes);
  std::size_t started = 0;
  for (std::size_t turn = 0; turn < pieces.size(); ++turn) {
    for (; started < std::min(turn + copied_.size(), pieces.size()); ++started) {
      check(cudaMemcpyAsync(slot(started), from + box.offset(pieces[started]),
                            pieces[started].count() * kFloatBytes, cudaMemcpyDeviceToHost, stream_.get()),
            "copying results from the GPU");
      record(copied(started), stream_);
    }
    wait_for(copied(turn));
    sink.write(pieces[turn], reinterpret_cast<const float*>(slot(turn)));
  }
}

}  // namespace ctrecon::cuda
