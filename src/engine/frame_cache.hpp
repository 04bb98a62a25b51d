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
  /// It decodes `views_per_group` views at a time, and keeps them all. For any number of threads.
  FrameCache(const Source& source, const Box& window, Index views_per_group);
  /// It keeps the last group alone, and spreads copies from it over the pool. For one thread that reads the views
  /// in order.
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
