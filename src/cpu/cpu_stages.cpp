#include "cpu/cpu_stages.hpp"

#include <omp.h>

namespace ctrecon::cpu {

CpuStages::CpuStages(const StageList& stages, const Shape& step, Index processors)
    : stages_(stages),
      piece_(stages.piece_on_cpu(step)),
      counts_(stages.sizes(piece_).counts),
      values_(std::make_unique_for_overwrite<float[]>(whole(step).count())) {
  for (Index i = stages.threads_for(step, processors); i > 0; --i)
    threads_.emplace_back(stages, piece_, counts_.data());
}

const float* CpuStages::compute(const StoredSamples& samples, const Box& box) {
  const std::vector<Range> bands = cut(box.y, piece_[1]);
  const std::vector<Range> views = cut(box.z, piece_[0]);
#pragma omp parallel for schedule(dynamic) num_threads(threads_.size())
  for (std::size_t i = 0; i < bands.size() * views.size(); ++i) {
    // The views change fastest, so that the band's tables stay in the cache.
    threads_[omp_get_thread_num()].compute(samples, values_.get(), box,
                                           {box.x, bands[i / views.size()], views[i % views.size()]});
  }
  return values_.get();
}

RowCounts CpuStages::take_bad_samples() {
  RowCounts counts = stages_.row_counts(counts_);
  std::ranges::fill(counts_, 0);
  return counts;
}

}  // namespace ctrecon::cpu
