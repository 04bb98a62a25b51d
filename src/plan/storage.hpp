#pragma once

#include <memory>
#include <optional>

#include "base/box.hpp"
#include "base/sample_type.hpp"
#include "plan/input_stages.hpp"
#include "plan/layout.hpp"

namespace ctrecon {

/// At most this many threads read or write at once.
inline constexpr Index kTransferThreads = 16;

/// What the planner must know about a source or a sink.
struct Storage {
  SampleType type = SampleType::float32;
  /// If the data are a dense array on a GPU, this is the GPU's index. That GPU can use the array in place.
  std::optional<int> gpu{};
  /// If the data are compressed, any read decodes whole chunks of this shape.
  std::optional<Shape> decoded_chunk{};
  /// True if several threads read or write faster than one.
  bool parallel = false;
  /// True if reading or writing only copies within memory.
  bool in_memory = false;
  /// The host memory that the source or the sink takes for itself, for example for a chunk cache.
  Index host_bytes = 0;
  /// The host memory that a source takes for each thread that reads from it.
  Index thread_bytes = 0;
  /// If the data are a spread array, these are its pieces, and the memory that such arrays leave for buffers.
  std::vector<Piece> pieces{};
  BufferLimits limits{};
  /// The rate of the file system that holds the data, or 0 if it is unknown.
  double bytes_per_second = 0;
  /// If this is set, each device passes the source's samples through these stages. The other members describe the
  /// stored samples.
  std::shared_ptr<const InputStages> stages{};

  /// Returns whether no value lies in host memory or in a file.
  bool is_on_gpus() const {
    return gpu || (!pieces.empty() &&
                   std::ranges::all_of(pieces, [](const Piece& piece) { return piece.home.gpu.has_value(); }));
  }

  /// Cuts a box at the borders between the pieces.
  std::vector<Box> cut_at_pieces(const Box& box) const {
    if (pieces.empty()) return {box};
    std::vector<Box> boxes;
    for (const Piece& piece : pieces) {
      if (const Box common = intersection(box, piece.box); !common.empty()) boxes.push_back(common);
    }
    return boxes;
  }

  /// Returns how many views of a compressed source to decode at once. They are enough to keep all threads busy
  /// until near the end, and are whole chunks, so that no chunk is decoded twice.
  Index views_to_decode(Index threads) const {
    constexpr Index kViewsPerThread = 6;
    const Index depth = decoded_chunk.value()[0];
    return parallel && threads > 1 ? threads * round_up(kViewsPerThread, depth) : depth;
  }

  bool operator==(const Storage&) const = default;
};

}  // namespace ctrecon
