#pragma once

#include <optional>

#include "base/box.hpp"
#include "base/sample_type.hpp"

namespace ctrecon {

/// The most that read or write at once.
inline constexpr Index kTransferThreads = 16;

/// What the plan must know about the place that input comes from or output goes to.
struct Storage {
  SampleType type = SampleType::float32;
  /// Set if it is a dense array on this GPU, which can then use it in place.
  std::optional<int> gpu{};
  /// Set if any read decodes whole chunks of this shape, as in a compressed file.
  std::optional<Shape> decoded_chunk{};
  /// Several threads at once are faster than one.
  bool parallel = false;
  /// A sink that only copies, and so takes far less time than the computing.
  bool in_memory = false;
  /// Host memory that the source or sink takes for itself, such as a chunk cache.
  Index host_bytes = 0;
  /// And what a source takes for each thread that reads.
  Index thread_bytes = 0;

  /// So many views keep the threads busy while the last of them finishes, and decode no chunk twice.
  Index views_to_decode(Index threads) const {
    constexpr Index kViewsPerThread = 6;
    const Index depth = decoded_chunk.value()[0];
    return parallel && threads > 1 ? threads * round_up(kViewsPerThread, depth) : depth;
  }

  bool operator==(const Storage&) const = default;
};

}  // namespace ctrecon
