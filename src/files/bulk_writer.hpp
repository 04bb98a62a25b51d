#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>

#include "base/thread_pool.hpp"
#include "files/posix_file.hpp"

namespace ctrecon {

/// Copies bytes into the file's cache through a memory mapping, on all of the pool's threads. The file must already
/// be long enough. Returns false if the system refuses, for example on a full disk; any of the bytes may then be
/// missing.
bool write_mapped(const PosixFile& file, Index offset, Index bytes, const void* from, ThreadPool& pool);

/// Brings bytes of a file into its cache, in huge pages where the cache has them. `offset` must be a multiple of
/// the page size. Returns false if the system refuses.
bool read_into_cache(const PosixFile& file, Index offset, Index bytes);

/// Writes large arrays into a file whose disk blocks are already allocated. Any thread may call it at any time.
///
/// The kernel lets only one thread at a time write to a file, but several threads can fill a mapping of it. That
/// takes about half the time if the file cache uses huge pages, but can take longer than pwrite if it does not. So
/// the first writes try both ways, and the rest use the faster one. docs/performance.md has the measurements.
///
/// A write of up to a few MiB is too small to share among threads. It uses pwrite if no other thread does, and
/// otherwise a mapping, where it would only have waited.
class BulkWriter {
 public:
  /// The file must outlive the writer.
  explicit BulkWriter(const PosixFile& file) : BulkWriter(file, mapping_may_pay(file)) {}
  BulkWriter(const PosixFile& file, bool may_map) : file_(file), may_map_small_(may_map), may_map_(may_map) {}

  void write(const RawArray& array, const Box& box, const void* from);

  /// Returns true if the file system and the number of cores make a mapping worth trying.
  static bool mapping_may_pay(const PosixFile& file);

 private:
  void write_stretch(Index offset, Index bytes, const void* from);
  void write_small(Index offset, Index bytes, const void* from);

  const PosixFile& file_;
  const bool may_map_small_;
  std::mutex small_write_mutex_;
  std::once_flag is_mapped_;
  /// A mapping of the whole file, of which only the pages that are being written count as resident.
  std::shared_ptr<std::byte> mapping_;
  Index mapped_bytes_ = 0;
  bool may_map_;
  std::mutex mutex_;
  std::optional<ThreadPool> pool_;
  Index stretches_ = 0;
  double best_plain_speed_ = 0;  ///< in bytes per second
  double best_mapped_speed_ = 0;
};

}  // namespace ctrecon
