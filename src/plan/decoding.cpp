#include "plan/decoding.hpp"

#include <algorithm>

namespace ctrecon {

Index decoded_bytes(const Job& job, Range rows) {
  return job.views() * rows.size() * job.columns() * size_of(job.source.type);
}

Index staged_views(const Job& job, const Plan& plan, Range rows) {
  if (plan.stage_bytes == 0 || rows.empty()) return 0;
  return std::min(plan.stage_bytes / (decoded_bytes(job, rows) / job.views()), job.source.decoded_chunk.value()[0]);
}

double decodings(const Job& job, const Plan& plan, Range all_rows) {
  const Shape& chunk = job.source.decoded_chunk.value();
  const auto chunks = [&](Range rows) { return ceil_div(rows.end, chunk[1]) - rows.begin / chunk[1]; };
  Index decoded = 0;
  for (const Share& share : plan.shares) {
    for (const Part& part : share.tiling.parts) {
      const Index views_a_read = std::max<Index>(staged_views(job, plan, part.rows), 1);
      decoded += chunks(part.rows) * ceil_div(std::min(chunk[0], job.views()), views_a_read);
    }
  }
  return static_cast<double>(decoded) / static_cast<double>(chunks(all_rows));
}

}  // namespace ctrecon
