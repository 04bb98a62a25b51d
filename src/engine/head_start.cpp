#include "engine/head_start.hpp"

#include "base/units.hpp"

namespace ctrecon {

Index HeadStart::views_for(const Storage& storage, const Box& window, Index most_bytes) {
  // Sixteen cores decode about this much in the quarter of a second that a GPU takes to start.
  constexpr Index kUsefulBytes = 768 * kMiB;
  // A job that does not take the ring must wait for the groups of views that are being decoded.
  constexpr Index kMostGroupBytes = 64 * kMiB;
  if (!storage.decoded_chunk || !storage.parallel || window.empty()) return 0;
  const auto [depth, rows, columns] = *storage.decoded_chunk;
  // A small window still costs whole chunks, and counting those bounds the work that may turn out to be in vain.
  const Index view_bytes =
      std::max(window.y.size(), rows) * std::max(window.x.size(), columns) * size_of(storage.type);
  if (depth * view_bytes > kMostGroupBytes) return 0;
  // The ring takes the place of the one that the plan would give the device, so it must be at least as long.
  const Index least = storage.views_to_decode(kTransferThreads);
  const Index afforded = (most_bytes - kTransferThreads * storage.thread_bytes) / view_bytes;
  return afforded < least ? 0 : std::clamp(kUsefulBytes / view_bytes, least, afforded);
}

HeadStart::HeadStart(std::shared_ptr<const Source> source, const Box& window, Index views, Index threads)
    : source_(std::move(source)),
      window_(window),
      pool_(std::min(threads, kTransferThreads)),
      ring_(std::make_unique<ReadAhead>(*source_, window, views, pool_, std::max<Index>(threads - 2, 1))) {
  ring_->start();
}

std::unique_ptr<ReadAhead> HeadStart::take(const Box& window, Index most_threads) {
  // The ring may hold more pixels than the part reads, if they lie in chunks that are decoded anyway.
  const Shape chunk = source_->storage().decoded_chunk.value();
  const auto covers = [](Range own, Range wanted, Index side) {
    return hull(own, wanted) == own && chunks_of(own, side).size() == chunks_of(wanted, side).size();
  };
  if (window.z != window_.z || !covers(window_.y, window.y, chunk[1]) || !covers(window_.x, window.x, chunk[2]))
    drop();
  if (ring_) ring_->limit_threads_to(most_threads);
  return std::move(ring_);
}

}  // namespace ctrecon
