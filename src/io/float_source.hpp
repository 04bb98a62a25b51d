#pragma once

#include <atomic>

#include "ctrecon/run.hpp"
#include "engine/streams.hpp"
#include "fdk/normalization.hpp"

namespace ctrecon {

/// Another source's samples as float32 line integrals, converted by the threads that read.
class FloatSource final : public Source {
 public:
  /// Samples that are not finite become 0 if they are counts or transmission, or with `repairs`.
  FloatSource(const Source& source, const Shape& shape, Normalization normalization = {}, bool repairs = false)
      : source_(source),
        shape_(shape),
        normalization_(std::move(normalization)),
        repairs_(repairs || normalization_.take_log) {}

  Storage storage() const override;
  const float* gpu_array() const override { return source_.gpu_array(); }
  void read(const Box& box, void* samples) const override;

  /// All of it, on all cores. `what` names it if the host cannot hold it.
  Array read_all(const char* what, const ProgressCallback& on_progress = {}) const;
  /// Whether any sample was replaced.
  bool repaired() const { return repaired_; }

 private:
  const Source& source_;
  Shape shape_;
  Normalization normalization_;
  bool repairs_;
  mutable std::atomic<bool> repaired_ = false;
};

}  // namespace ctrecon
