#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/streams.hpp"

namespace ctrecon {

/// Keeps a window of a compressed source in host memory as it is first read, so that no chunk is decoded again.
class FrameCache final : public Source {
 public:
  /// Makes a cache that decodes `views_per_group` views at a time and keeps them all. Any number of threads may
  /// read from it.
  FrameCache(const Source& source, const Box& window, Index views_per_group);

  Storage storage() const override { return {.type = type_, .parallel = true}; }
  void read(const Box& box, void* samples) const override;

 private:
  struct Group {
    std::mutex mutex;
    std::unique_ptr<std::byte[]> samples;
  };

  const Source& source_;
  Box window_;
  SampleType type_;
  Index views_per_group_;
  mutable std::vector<Group> groups_;
};

}  // namespace ctrecon
