#pragma once

#include "backend/backend.hpp"
#include "fdk/memory.hpp"
#include "fdk/view_batch.hpp"
#include "fft_library.hpp"
#include "filter_kernels.hpp"
#include "resources.hpp"

namespace ctrecon::cuda {

/// Normalizes, repairs, extends, weights and ramp-filters whole rows. The context must be current in every call.
class RowFilter {
 public:
  /// `fdk`, `setup` and `stream` must outlive the filter.
  RowFilter(const FdkOperation& fdk, const Allocator& allocator, const ExecutorSetup& setup, const Stream& stream);
  ~RowFilter();

  /// These two return where the caller must put the part's rows of the dark and the gain image, or null if the scan
  /// has no such images.
  float* dark_image() const { return static_cast<float*>(flats_.get()); }
  float* gain_image() const;

  /// Enqueues the filtering of a batch of views.
  void apply(const Step& step, const Batch& batch, const FilterOutput& output);
  /// Returns the counts of bad samples since the last call. It waits for the GPU.
  RowCounts take_bad_samples();

 private:
  static void destroy_plan(cufftHandle plan) { fft_library().destroy(plan); }
  using Plan = Owned<cufftHandle, destroy_plan>;

  void make_plan(const Allocator& allocator, Index workspace_bytes);

  const FdkOperation& fdk_;
  const Context& context_;
  const ExecutorSetup& setup_;
  const Stream& stream_;
  DeviceMemory flats_;
  DeviceMemory spectrum_;
  DeviceMemory bad_samples_;
  DeviceMemory rows_;
  DeviceMemory workspace_;
  Plan plan_;
  Index transforms_;
  const FdkMemory sizes_;
  RowPasses passes_;
};

}  // namespace ctrecon::cuda
