#pragma once

#include <memory>

#include "engine/read_ahead.hpp"

namespace ctrecon {

/// Begins to decode a compressed source while the GPUs start and no plan exists yet. The first part of the job then
/// takes over the ring of decoded views, and goes on decoding into it.
class HeadStart {
 public:
  /// Returns how many views of the box `window` the ring should hold if it may take `most_bytes`. It returns 0 if
  /// the source is not compressed, or if its views are too large to gain from a head start.
  static Index views_for(const Storage& storage, const Box& window, Index most_bytes);

  /// Starts to decode the first `views` views of the window. The host has `threads` threads, of which two are left
  /// to the start of the job. An error of the source is kept for the read that needs the view.
  HeadStart(std::shared_ptr<const Source> source, const Box& window, Index views, Index threads);

  /// Hands over the ring, in which up to `most_threads` threads then decode. If the ring does not suit a part that
  /// reads the box `window`, it is dropped and the result is null. The ring must not outlive this object.
  std::unique_ptr<ReadAhead> take(const Box& window, Index most_threads);
  /// Stops the decoding and frees the ring, unless that has been taken.
  void drop() { ring_.reset(); }

 private:
  const std::shared_ptr<const Source> source_;
  const Box window_;
  ThreadPool pool_;
  std::unique_ptr<ReadAhead> ring_;
};

}  // namespace ctrecon
