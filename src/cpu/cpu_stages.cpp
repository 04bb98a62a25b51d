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
#pragma omp parallel for schedule(dynamic) num_threads(threads_.size())
  for (Index i = 0; i < std::ssize(bands) * box.z.size(); ++i) {
    // The views change fastest, so that the band's tables stay in the cache.
    const Index view = box.z.begin + i % box.z.size();
    threads_[omp_get_thread_num()].compute(samples, values_.get(), box,
                                           {box.x, bands[i / box.z.size()], {view, view + 1}});
  }
  return values_.get();
}

RowCounts CpuStages::take_bad_samples() {
  RowCounts counts = stages_.row_counts(counts_);
  std::ranges::fill(counts_, 0);
  return counts;
}

}  // namespace ctrecon::cpu
