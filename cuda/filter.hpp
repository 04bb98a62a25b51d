#pragma once

#include "engine/backend.hpp"
#include "fdk/batch.hpp"
#include "fdk/tables.hpp"
#include "layered_texture.hpp"
#include "resources.hpp"

namespace ctrecon::cuda {

/// Normalizes, weights and ramp-filters whole rows into the texture. Every call needs the context current.
class RowFilter {
 public:
  /// `setup` and `stream` must outlive it.
  RowFilter(const Allocator& allocator, const ExecutorSetup& setup, const Stream& stream);
  ~RowFilter();

  /// Where the caller puts the part's rows of the dark and the gain image, if there are any.
  float* dark_image() const { return static_cast<float*>(flats_.get()); }
  float* gain_image() const;

  /// Enqueues a batch. `samples` is on the GPU, dense, and holds `samples_box`.
  void apply(const void* samples, const Box& samples_box, Range rows, const Batch& batch,
             const LayeredTexture& texture);
  /// Waits, and says whether a sample was not finite since the last call.
  bool take_non_finite();

 private:
  using Plan = Owned<cufftHandle, cufftDestroy>;

  void make_plan(const Allocator& allocator, Index workspace_bytes);

  const Context& context_;
  const ExecutorSetup& setup_;
  const Stream& stream_;
  DeviceMemory flats_;
  DeviceMemory spectrum_;
  DeviceMemory non_finite_;
  DeviceMemory rows_;
  DeviceMemory workspace_;
  Plan plan_;
  Index transforms_;
};

}  // namespace ctrecon::cuda
