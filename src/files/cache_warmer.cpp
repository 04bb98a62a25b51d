#include "files/cache_warmer.hpp"

#include <system_error>

#include "base/host_limits.hpp"
#include "base/thread_placement.hpp"
#include "base/units.hpp"
#include "files/bulk_writer.hpp"

namespace ctrecon {

bool CacheWarmer::pays_for(const PosixFile& file) {
  const Index bytes = file.size();
  return bytes >= 256 * kMiB && bytes <= host_memory_bytes() / 4 && BulkWriter::mapping_may_pay(file);
}

CacheWarmer::CacheWarmer(const PosixFile& file) : file_(file), bytes_(file.size()) {
  // One thread clears a few GB a second, so four stay ahead of any writer and leave most cores to the job.
  constexpr int kThreads = 4;
  try {
    for (int i = 0; i < kThreads; ++i) threads_.emplace_back([this](const std::stop_token& stop) { warm(stop); });
  } catch (const std::system_error&) {
    // The threads that did start do all the work.
  }
}

void CacheWarmer::warm(const std::stop_token& stop) {
  constexpr Index kBytesPerMapping = 16 * kMiB;
  run_on_all_cores();
  while (!stop.stop_requested()) {
    const Index offset = next_byte_.fetch_add(kBytesPerMapping);
    if (offset >= bytes_ || !read_into_cache(file_, offset, std::min(kBytesPerMapping, bytes_ - offset))) return;
  }
}

}  // namespace ctrecon
