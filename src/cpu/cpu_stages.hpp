#pragma once

#include <deque>

#include "corrections/stages/host_stages.hpp"

namespace ctrecon::cpu {

/// Runs the stages of a job's source on the device's threads. Each thread takes a band of one view through all
/// stages, so that the band stays in its cache.
class CpuStages {
 public:
  /// `step` is the shape of the largest step. The list must outlive this object.
  CpuStages(const StageList& stages, const Shape& step, Index processors);

  /// Returns the values of the box, as a dense array that lasts until the next call.
  const float* compute(const StoredSamples& samples, const Box& box);
  /// Returns the counts of bad samples since the last call.
  RowCounts take_bad_samples();

 private:
  const StageList& stages_;
  Shape piece_;
  std::vector<Index> counts_;
  std::unique_ptr<float[]> values_;
  std::deque<HostStages> threads_;
};

}  // namespace ctrecon::cpu
