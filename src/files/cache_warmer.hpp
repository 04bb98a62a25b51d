#pragma once

#include <atomic>
#include <thread>
#include <vector>

#include "files/posix_file.hpp"

namespace ctrecon {

/// Has the kernel allocate and clear the cache pages of a newly laid out file, on threads of its own, while the
/// job has nothing to write yet. The first write to a page would otherwise pay for that. The pages are only read,
/// so the file's contents do not change and nothing more goes to the disk. Other threads may write meanwhile.
class CacheWarmer {
 public:
  /// Returns true if the file is large enough to gain, small beside the host's memory, and one that BulkWriter may
  /// map. Reading the unwritten blocks of such a file needs no disk and no network.
  static bool pays_for(const PosixFile& file);

  /// The file must outlive this object. If the system refuses a thread or a mapping, the pages stay as they are.
  explicit CacheWarmer(const PosixFile& file);

 private:
  void warm(const std::stop_token& stop);

  const PosixFile& file_;
  const Index bytes_;
  std::atomic<Index> next_byte_ = 0;
  /// This member comes last, so that the threads are stopped and joined first.
  std::vector<std::jthread> threads_;
};

}  // namespace ctrecon
