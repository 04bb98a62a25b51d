#pragma once

#include "engine/streams.hpp"
#include "io/posix_file.hpp"

namespace ctrecon {

/// Fills float32 values that lie plainly in a file, which must outlive it.
class RawArraySink final : public Sink {
 public:
  RawArraySink(const PosixFile& file, const RawArray& array) : file_(file), array_(array) {}

  /// Not parallel: the kernel lets one thread at a time write to a file.
  Storage storage() const override { return {}; }
  void write(const Box& box, const float* values) override { array_.write(file_, box, values); }

 private:
  const PosixFile& file_;
  RawArray array_;
};

}  // namespace ctrecon
