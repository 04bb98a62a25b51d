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
  enum class Keep {
    all,         ///< for any number of threads
    last_group,  ///< for one thread that reads the views in order
  };

  /// It decodes `views_per_group` views at a time.
  FrameCache(const Source& source, const Box& window, Index views_per_group, Keep keep);

  Storage storage() const override { return {.type = type_, .parallel = keep_ == Keep::all}; }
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
  Keep keep_;
  mutable std::vector<Group> groups_;
  mutable Index last_group_ = 0;
};

}  // namespace ctrecon
