#pragma once

#include <array>
#include <mutex>
#include <optional>

#include "base/thread_pool.hpp"
#include "files/posix_file.hpp"

namespace ctrecon {

/// Copies into the file's cache through mappings, on all of the pool's threads. The file must reach that far
/// already. False if the system would not let it, such as on a full disk; then any of the bytes may be missing.
bool write_mapped(const PosixFile& file, Index offset, Index bytes, const void* from, ThreadPool& pool);

/// Fills a file whose blocks are claimed, as fast as its cache takes them. Any thread may call it at any time.
///
/// The kernel lets one thread at a time write to a file, but several may fill mappings of it. That takes half the
/// time where the cache has huge pages, and several times as long elsewhere. So both ways are timed as they go.
class BulkWriter {
 public:
  /// The file must outlive it.
  explicit BulkWriter(const PosixFile& file) : BulkWriter(file, mapping_may_pay(file)) {}
  BulkWriter(const PosixFile& file, bool may_map) : file_(file), may_map_(may_map) {}

  void write(const RawArray& array, const Box& box, const void* from);

 private:
  static bool mapping_may_pay(const PosixFile& file);
  void write_stretch(Index offset, Index bytes, const void* from);

  const PosixFile& file_;
  bool may_map_;
  std::mutex mutex_;
  std::optional<ThreadPool> pool_;
  Index stretches_ = 0;
  std::array<double, 2> seconds_per_byte_{};  ///< lately: written, and mapped
};

}  // namespace ctrecon
