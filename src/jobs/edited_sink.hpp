#pragma once

#include <functional>
#include <vector>

#include "engine/streams.hpp"

namespace ctrecon {

/// Passes a changed copy of each box of values on to another sink.
class EditedSink final : public Sink {
 public:
  /// `next` must outlive this object. `edit` takes a box and its values, and may be called from any thread.
  /// `width` is that of the whole array.
  EditedSink(Sink& next, Index width, std::function<void(const Box&, float*)> edit)
      : next_(next), piece_values_(std::max(width, Index{1} << 16)), edit_(std::move(edit)) {}

  Storage storage() const override {
    Storage storage = next_.storage();
    storage.parallel = true;
    storage.host_bytes += kTransferThreads * piece_values_ * Index{sizeof(float)};
    return storage;
  }

  void write(const Box& box, const float* values) override {
    std::vector<float> copy;
    for (const Box& piece : contiguous_pieces(box, piece_values_)) {
      copy.assign(values + box.offset(piece), values + box.offset(piece) + piece.count());
      edit_(piece, copy.data());
      next_.write(piece, copy.data());
    }
  }

 private:
  Sink& next_;
  Index piece_values_;
  std::function<void(const Box&, float*)> edit_;
};

}  // namespace ctrecon
