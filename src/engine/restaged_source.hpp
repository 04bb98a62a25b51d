#pragma once

#include "engine/streams.hpp"

namespace ctrecon {

/// Delivers another source's samples, but describes them by a storage of its own. Both must outlive this object.
class RestagedSource final : public Source {
 public:
  RestagedSource(const Source& samples, const Storage& storage) : samples_(samples), storage_(storage) {}

  Storage storage() const override { return storage_; }
  void read(const Box& box, void* samples) const override { samples_.read(box, samples); }
  std::optional<GpuBlock> on_gpu(const Box& box) const override { return samples_.on_gpu(box); }

 private:
  const Source& samples_;
  const Storage& storage_;
};

}  // namespace ctrecon
