#pragma once

#include <memory>

#include "base/stop_token.hpp"
#include "engine/streams.hpp"

namespace ctrecon {

/// Owns a box of a scan on one GPU or in host memory, as the source or the sink of a job on that device.
class KeptArray final : public Source, public Sink {
 public:
  /// Makes an empty array for the GPU with this index, or for the host.
  explicit KeptArray(std::optional<int> gpu) : gpu_(gpu) {}

  const Box& box() const { return box_; }
  /// Returns the address of the first value, in the device's memory.
  const float* values() const { return memory_.get(); }

  /// Makes room for a box, whose values are then undefined. Throws DevicesBusy if a GPU has no room.
  void resize(const Box& box, SampleType type = SampleType::float32);
  void clear();
  /// Reads a box of whole frames from a source, in the source's own type and on several threads. Their buffers
  /// take at most about `host_bytes`, or bytes_to_load() if that is more.
  void load(const Source& source, const Box& box, Index host_bytes, const StopToken& stop);
  /// Returns the least host memory in which load() can read a source whose frames are those of `box`.
  static Index bytes_to_load(const Storage& source, const Box& box);

  Storage storage() const override;
  std::optional<GpuBlock> on_gpu(const Box& box) const override;
  /// From a GPU, only float32 values can be read.
  void read(const Box& box, void* samples) const override;
  void write(const Box& box, const float* values) override;

 private:
  std::optional<int> gpu_;
  Box box_;
  SampleType type_ = SampleType::float32;
  std::shared_ptr<float[]> memory_;
  Index allocated_floats_ = 0;
};

}  // namespace ctrecon
