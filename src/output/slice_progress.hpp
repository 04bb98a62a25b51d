#pragma once

#include <optional>
#include <vector>

#include "base/json.hpp"
#include "files/posix_file.hpp"
#include "output/warning_log.hpp"
#include "volumes/volume_writer.hpp"

namespace ctrecon {

/// Returns the runs of consecutive slices whose mark in `done` equals `wanted`. `done[0]` belongs to slice `first`.
std::vector<Range> runs_of(const std::vector<char>& done, Index first, bool wanted);

/// The list, at the end of a file, of the slices that a job has finished. It is one byte for each slice, starting
/// on a page boundary, and then a trailer. The list has its full size from the start, so a full disk cannot keep a
/// slice from being marked. A mark is a single byte, so a crash cannot leave it half written.
class SliceProgress {
 public:
  /// Appends a list with no slice marked. Unless it `is_durable`, marks are not synced to the disk, and are trusted
  /// only on this machine and until it restarts. The file must outlive this object. The trailer takes the window,
  /// the warnings and the `request_id` from the volume's `header`.
  SliceProgress(const PosixFile& file, Json job, const VolumeHeader& header, Range slices, Index voxels_offset,
                bool is_durable);
  /// Returns nothing unless the file ends with a list that can still be trusted. The file must outlive the result.
  static std::optional<SliceProgress> read(const PosixFile& file);

  const Json& job() const { return trailer_.at("job"); }
  Warnings warnings() const { return warnings_in(trailer_); }
  /// Returns true if the finished slices hold levels in this window, or hold values and the window is empty.
  bool has_window(const std::optional<VoxelWindow>& window) const;
  Range slices() const { return slices_; }
  /// See SliceFile::voxels_offset.
  Index voxels_offset() const { return voxels_offset_; }
  /// Returns the size that the file had before the list was appended.
  Index offset() const { return begin_; }
  /// Returns false if the file holds only this list, because the voxels are in a folder.
  bool follows_voxels() const { return begin_ > 0; }
  bool is_durable() const { return boot_.empty(); }
  /// Returns each slice's mark as it was when the list was read or made. mark() does not update it.
  const std::vector<char>& done() const { return done_; }
  bool is_complete() const { return std::ranges::count(done_, 0) == 0; }

  /// Replaces the stored warnings by appending another trailer, if any of these is new.
  void store(const Warnings& warnings);
  /// Marks slices as done in the file. Any thread may call it.
  void mark(Range slices) const;

 private:
  explicit SliceProgress(const PosixFile& file) : file_(&file) {}
  Index marks_offset() const { return round_up(begin_, kPageBytes); }

  const PosixFile* file_;
  Json trailer_;
  Range slices_;
  Index voxels_offset_ = 0;
  Index begin_ = 0;
  std::string boot_;  ///< the boot in which the marks are valid, or empty if they are durable
  std::vector<char> done_;
};

}  // namespace ctrecon
