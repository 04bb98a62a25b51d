#pragma once

// Compresses the chunks of an OME-Zarr volume into their files, and reads them back.

#include <map>
#include <mutex>
#include <optional>

#include "volumes/pending_folder.hpp"
#include "volumes/zarr_array.hpp"

namespace ctrecon {

inline constexpr int kZarrZstdLevel = 1;

/// Returns the memory that a thread takes to write or to read one chunk.
Index zarr_thread_bytes(const ZarrArray& array);

/// Reads any box of a level into a dense array. It decodes each chunk that the box touches. Throws InputError if
/// one is missing or damaged.
void read_zarr_box(const std::filesystem::path& folder, const ZarrArray& array, const Box& box, void* voxels);

/// Returns the size of the files that hold these slices of a level. Throws InputError if one is missing or empty.
Index zarr_stored_bytes(const std::filesystem::path& folder, const ZarrArray& array, Range slices);

/// Writes the chunks of one level, in any order and from any thread. It replaces what an earlier run left in a
/// file.
class ZarrChunkWriter {
 public:
  /// Both arguments must outlive the writer.
  ZarrChunkWriter(const PendingFolder& folder, const ZarrArray& array) : folder_(folder), array_(array) {}

  /// Takes a dense array of the chunk's voxels. Returns the name of the file if this chunk completes it. The
  /// calling thread keeps its buffers until it ends.
  std::optional<std::filesystem::path> write(const Box& chunk, const void* voxels);

 private:
  /// A file of several chunks that still lacks some. The chunks lie in the order in which they came.
  struct OpenFile {
    std::vector<std::uint64_t> index;  ///< the offset and the size of each chunk
    Index end = 0;
    Index chunks_missing = 0;
  };

  /// Returns the offset in its file at which a chunk of `bytes` goes.
  Index reserve(const std::filesystem::path& name, const Box& chunk, Index bytes);
  /// Notes that a chunk is written, and returns the state of its file if that was the last.
  std::optional<OpenFile> count_written(const std::filesystem::path& name);

  const PendingFolder& folder_;
  const ZarrArray& array_;
  std::mutex mutex_;
  std::map<std::filesystem::path, OpenFile> open_files_;
};

}  // namespace ctrecon
