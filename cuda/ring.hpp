#pragma once

#include <vector>

#include "engine/streams.hpp"
#include "resources.hpp"

namespace ctrecon::cuda {

/// Pinned slots that take turns on a stream of their own, so that the host fills or empties one while the copy
/// engine moves another. For one thread, with the context current.
class Ring {
 public:
  Ring(const Allocator& allocator, Index slots, Index slot_bytes);

  const Stream& stream() const { return stream_; }

  /// Reads the box into `to`, on the GPU. Later work on `user` waits for it.
  void upload(const Source& source, const Box& box, void* to, const Stream& user);
  /// Writes the box from `from`, on the GPU, where it must be complete.
  void download(const float* from, const Box& box, Sink& sink);

 private:
  std::byte* slot(std::size_t turn) const;
  const Event& copied(std::size_t turn) const { return copied_[turn % copied_.size()]; }

  Index slot_bytes_;
  PinnedMemory memory_;
  Stream stream_;
  std::vector<Event> copied_;
  std::size_t turn_ = 0;
};

}  // namespace ctrecon::cuda
