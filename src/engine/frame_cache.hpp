#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "base/thread_pool.hpp"
#include "engine/streams.hpp"

namespace ctrecon {

/// Keeps a window of a compressed source in host memory as it is first read, so that no chunk is decoded again.
class FrameCache final : public Source {
 public:
  /// Makes a cache that decodes `views_per_group` views at a time and keeps them all. Any number of threads may
  /// read from it.
  FrameCache(const Source& source, const Box& window, Index views_per_group);
  /// Makes a cache that keeps only the group that it decoded last, and uses the pool to copy from that group. Only
  /// one thread may read from it, and should read the views in order.
  FrameCache(const Source& source, const Box& window, Index views_per_group, ThreadPool& pool)
      : FrameCache(source, window, views_per_group) {
    pool_ = &pool;
  }

  Storage storage() const override { return {.type = type_, .parallel = keeps_all()}; }
  void read(const Box& box, void* samples) const override;

 private:
  struct Group {
    std::mutex mutex;
    std::unique_ptr<std::byte[]> samples;
  };

  bool keeps_all() const { return pool_ == nullptr; }

  const Source& source_;
  Box window_;
  SampleType type_;
  Index views_per_group_;
  ThreadPool* pool_ = nullptr;
  mutable std::vector<Group> groups_;
  mutable Index last_group_ = 0;
};

}  // namespace ctrecon
