#pragma once

#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "files/posix_file.hpp"
#include "volumes/zarr_array.hpp"

namespace ctrecon {

/// Gathers disjoint boxes, which come in any order and from any thread, into the whole chunks of one level. It
/// holds a fixed number of chunks in memory, and any further ones in a scratch file. No lock is held while voxels
/// move.
class ChunkAssembler {
 public:
  struct Chunk {
    Box box;
    Index voxels_missing = 0;
    std::unique_ptr<std::byte[]> memory{};  ///< is null if the chunk lies in the scratch file
    Index scratch_offset = 0;
  };
  /// A chunk that has all its voxels. Its room is free again once the last copy of this pointer is gone, which must
  /// be before the assembler is.
  using WholeChunk = std::shared_ptr<const Chunk>;

  /// `array` must outlive the assembler. While `backlog` whole chunks are in use, it takes no new memory.
  ChunkAssembler(const ZarrArray& array, Index chunks_in_memory, Index backlog,
                 std::function<PosixFile()> make_scratch_file);

  /// Copies a dense array of the box's voxels, and passes on each chunk that it completes. If there is no memory
  /// for a new chunk, it waits for the whole chunks that are in use.
  void add(const Box& box, const void* voxels, const std::function<void(WholeChunk)>& take);
  /// Returns the chunk's voxels as a dense array. It may use `buffer` to hold them.
  const std::byte* voxels_of(const Chunk& chunk, std::vector<std::byte>& buffer) const;

 private:
  Chunk& find_or_start(const Box& box);
  void copy_into(const Chunk& chunk, const Box& region, const Box& box, const void* voxels) const;
  /// Returns the chunk if these voxels were its last, and otherwise null.
  WholeChunk count_added(Chunk& chunk, Index voxels);
  void release(Chunk& chunk);
  Index key_of(const Box& chunk) const { return whole(array_.shape).offset(chunk); }

  const ZarrArray& array_;
  const Index backlog_;
  const std::function<PosixFile()> make_scratch_file_;

  std::mutex mutex_;  ///< guards all that follows, and each chunk's `voxels_missing`
  std::condition_variable released_;
  std::map<Index, std::unique_ptr<Chunk>> started_;
  Index whole_in_use_ = 0;
  Index allocations_left_;
  std::vector<std::unique_ptr<std::byte[]>> free_memory_;
  std::optional<PosixFile> scratch_file_;
  Index scratch_bytes_ = 0;
  std::vector<Index> free_scratch_offsets_;
};

}  // namespace ctrecon
