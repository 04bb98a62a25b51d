#pragma once

#include "engine/streams.hpp"
#include "files/bulk_writer.hpp"

namespace ctrecon {

/// A sink that writes float32 values into a dense array in a file. The file must outlive the sink.
class RawArraySink final : public Sink {
 public:
  RawArraySink(const PosixFile& file, const RawArray& array) : writer_(file), array_(array) {}

  /// The sink does not ask for parallel calls, because BulkWriter starts its own threads where they help.
  Storage storage() const override { return {}; }
  void write(const Box& box, const float* values) override { writer_.write(array_, box, values); }

 private:
  BulkWriter writer_;
  RawArray array_;
};

}  // namespace ctrecon
