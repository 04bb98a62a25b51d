#pragma once

#include <optional>
#include <vector>

#include "base/json.hpp"
#include "files/posix_file.hpp"

namespace ctrecon {

/// The runs of slices that are done, or that are not. The first of `done` is slice `first`.
std::vector<Range> runs_of(const std::vector<char>& done, Index first, bool wanted);

/// Which slices of a job are done: a byte for each, and then a tail. It has its full size from the start, so a full
/// disk cannot stop it, and a byte is written whole or not at all.
class SliceRecord {
 public:
  /// Appends an empty one. Unless it `is_durable`, its marks do not wait for the disk, and hold only until this
  /// machine restarts.
  SliceRecord(const PosixFile& file, Json job, Range slices, Index voxels_offset, bool is_durable);
  /// Nothing unless the file ends with one that still holds. The file must outlive it.
  static std::optional<SliceRecord> read(const PosixFile& file);

  const Json& job() const { return job_; }
  Range slices() const { return slices_; }
  /// See SliceFile::voxels_offset.
  Index voxels_offset() const { return voxels_offset_; }
  /// Where it starts in its file.
  Index offset() const { return begin_; }
  bool is_durable() const { return boot_.empty(); }
  /// For each slice, as when it was read or made.
  const std::vector<char>& done() const { return done_; }
  bool is_complete() const { return std::ranges::count(done_, 0) == 0; }

  /// Any thread may call it.
  void mark(Range slices) const;

 private:
  explicit SliceRecord(const PosixFile& file) : file_(&file) {}
  Index marks_offset() const { return round_up(begin_, kPageBytes); }

  const PosixFile* file_;
  Json job_;
  Range slices_;
  Index voxels_offset_ = 0;
  Index begin_ = 0;
  std::string boot_;
  std::vector<char> done_;
};

}  // namespace ctrecon
