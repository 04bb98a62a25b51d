#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/units.hpp"
#include "files/posix_file.hpp"

namespace ctrecon {

/// Gives access to any part of one long zlib or gzip stream in a file. Any thread may read at any time.
///
/// The decompressed bytes are cut into equal segments. A stream can only be decoded from its start, so the first
/// pass is sequential, and saves the decoder's state at the start of each segment. From then on a read decodes only
/// its own segment, in parallel with other reads. The checksum is verified when the last segment is first read.
class DeflatedFile {
 public:
  struct Layout {
    /// The position of the stream in the file.
    Index start = 0;
    /// The decompressed bytes that come before the first segment.
    Index skipped_bytes = 0;
    /// The decompressed bytes of all segments together.
    Index bytes = 0;
    Index segment_bytes = 0;
  };

  /// A run of bytes to read. Its offset counts from the start of the first segment.
  struct Run {
    Index offset;
    Index bytes;
    void* to;
  };

  /// The memory that one saved state of the decoder takes.
  static constexpr Index kStateBytes = 42 * kKiB;
  /// The memory that a thread takes while it reads.
  static constexpr Index kThreadBytes = 512 * kKiB + kStateBytes;

  /// The states in which the last `kept_states` reads ended are kept too, so that reading a segment in several
  /// pieces decodes it only once.
  DeflatedFile(const Layout& layout, Index kept_states);
  ~DeflatedFile();

  // The class keeps no file open, as a scan may have thousands. `file` must be the same one in every call.

  /// Throws InputError if the stream is visibly too short or too long. The check decodes at most a few megabytes.
  void check_length(const PosixFile& file) const;
  /// The runs must be ascending and lie in one segment. Throws InputError if the stream is damaged.
  void read(const PosixFile& file, std::span<const Run> runs) const;

 private:
  struct State;
  class Decoder;

  std::unique_ptr<State> state_at_start_of(Index segment) const;
  /// Decodes the first segment that has not been passed yet, and reads the runs on the way.
  void pass_segment(const PosixFile& file, std::span<const Run> runs) const;

  const Layout layout_;
  const Index kept_states_;
  /// The state at the start of each segment but the first. An entry is set before `passed_` reaches its index.
  mutable std::vector<std::unique_ptr<State>> starts_;
  mutable std::atomic<Index> passed_ = 0;
  mutable std::mutex passing_mutex_;
  mutable std::vector<std::unique_ptr<State>> recent_;
  mutable std::mutex recent_mutex_;
};

}  // namespace ctrecon
