#pragma once

#include "backend/backend.hpp"
#include "fdk/memory.hpp"
#include "fdk/view_batch.hpp"
#include "filter_kernels.hpp"
#include "resources.hpp"

namespace ctrecon::cuda {

/// Normalizes, repairs, extends, weights and ramp-filters whole rows. Every call needs the context
/// current.
class RowFilter {
 public:
  /// `setup` and `stream` must outlive it.
  RowFilter(const FdkOperation& fdk, const Allocator& allocator, const ExecutorSetup& setup, const Stream& stream);
  ~RowFilter();

  /// Where the caller puts the part's input rows of the dark and the gain image, if there are any.
  float* dark_image() const { return static_cast<float*>(flats_.get()); }
  float* gain_image() const;

  /// Enqueues a batch.
  void apply(const Step& step, const Batch& batch, const FilterOutput& output);
  /// Since the last call. It waits.
  RowCounts take_non_finite();

 private:
  using Plan = Owned<cufftHandle, cufftDestroy>;

  void make_plan(const Allocator& allocator, Index workspace_bytes);

  const FdkOperation& fdk_;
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
  const FdkMemory sizes_;
  RowPasses passes_;
};

}  // namespace ctrecon::cuda
