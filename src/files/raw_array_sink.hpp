#pragma once

#include "engine/streams.hpp"
#include "files/bulk_writer.hpp"

namespace ctrecon {

/// Fills float32 values that lie plainly in a file, which must outlive it.
class RawArraySink final : public Sink {
 public:
  RawArraySink(const PosixFile& file, const RawArray& array) : writer_(file), array_(array) {}

  /// Not parallel: the writer has threads of its own where they help.
  Storage storage() const override { return {}; }
  void write(const Box& box, const float* values) override { writer_.write(array_, box, values); }

 private:
  BulkWriter writer_;
  RawArray array_;
};

}  // namespace ctrecon
