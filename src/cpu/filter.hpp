#pragma once

#include "cpu/convolver.hpp"
#include "cpu/filtered_views.hpp"
#include "engine/row_counts.hpp"
#include "fdk/operation.hpp"
#include "fdk/view_batch.hpp"

namespace ctrecon::cpu {

/// Normalizes, repairs, extends, weights and ramp-filters whole rows.
class RowFilter {
 public:
  RowFilter(const FdkOperation& fdk, SampleType sample_type, Index threads);

  void apply(const Step& step, const Batch& batch, FilteredViews& filtered);
  /// Returns the counts of bad samples since the last call.
  RowCounts take_bad_samples();

 private:
  const FdkOperation& fdk_;
  SampleType sample_type_;
  std::vector<Convolver> convolvers_;
  std::vector<BadSamples> bad_samples_;
  RowPasses passes_;
};

}  // namespace ctrecon::cpu
