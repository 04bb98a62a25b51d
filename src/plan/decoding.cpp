#include "plan/decoding.hpp"

#include <algorithm>

namespace ctrecon {

Index decoded_bytes(const Job& job, Range rows) {
  return job.stored({job.input().x, rows, job.input().z}).count() * size_of(job.source.type);
}

Index cached_views(const Job& job, const Plan& plan, Range rows) {
  if (plan.frame_cache_bytes == 0 || rows.empty()) return 0;
  const Index views = std::min(plan.frame_cache_bytes / (decoded_bytes(job, rows) / job.input().z.size()),
                               job.source.views_to_decode(plan.read_threads));
  const Index depth = job.source.decoded_chunk.value()[0];
  return views > depth ? views - views % depth : views;
}

double decodings(const Job& job, const Plan& plan, Range all_rows) {
  const Shape& chunk = job.source.decoded_chunk.value();
  const auto chunks = [&](Range rows) {
    return std::ssize(chunks_of(job.stored({job.input().x, rows, job.input().z}).y, chunk[1]));
  };
  double decoded = 0;
  for (const Share& share : plan.shares) {
    // A device that keeps its input decodes all of it during its first part.
    const Box& resident = share.tiling.buffers.resident;
    for (const Part& part : resident.empty() ? share.tiling.parts : std::vector<Part>{{{}, resident}}) {
      if (part.input.empty()) continue;
      const Index cached = cached_views(job, plan, part.input.y);
      const Buffers& buffers = share.tiling.buffers;
      const Index steps_per_frame = job.operation->count_steps(buffers, {part.input.x, part.input.y, {0, 1}});
      const Index depth = std::min(chunk[0], job.input().z.size());
      const Index reads_per_chunk = cached > 0 ? ceil_div(depth, cached) : depth * steps_per_frame;
      decoded += static_cast<double>(chunks(part.input.y) * reads_per_chunk) *
                 static_cast<double>(part.input.z.size()) / static_cast<double>(job.input().z.size());
    }
  }
  return decoded / static_cast<double>(chunks(all_rows));
}

}  // namespace ctrecon
