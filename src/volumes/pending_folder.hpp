#pragma once

#include <atomic>
#include <filesystem>
#include <string>
#include <vector>

#include "ctrecon/output.hpp"
#include "files/posix_file.hpp"

namespace ctrecon {

/// Whether ctrecon wrote it, as its record shows.
bool is_volume_folder(const std::filesystem::path& folder);

std::filesystem::path stack_record_path(const std::filesystem::path& folder);
std::filesystem::path stack_progress_path(const std::filesystem::path& partial);
/// Whether it has all the slices of a volume, each of at least so many bytes.
bool holds_slices(const std::filesystem::path& folder, Index slices, Index slice_bytes);

/// A folder of slices in the making, with the rules of PendingFile. It deletes only files by the names that it
/// gives itself, and replaces a folder only if that holds nothing else.
class PendingFolder {
 public:
  /// Throws InputError if the output cannot be written, or would replace one of `inputs` or an unwanted file.
  PendingFolder(Output output, const std::vector<std::filesystem::path>& inputs);
  ~PendingFolder();

  void check_space(Index bytes) const;
  /// Writes the record, and claims the space of each slice.
  void begin(const std::string& record, Index slices, Index slice_bytes);
  /// In place of that, for a leftover.
  void take_up(Index slices) { slices_ = slices; }
  PosixFile open_slice(Index slice) const;
  const std::filesystem::path& path() const { return partial_; }
  /// A file of the caller's, which is not part of the finished folder.
  const PosixFile& progress() const { return progress_; }
  void clear();
  void keep() { keep_ = true; }
  /// These wait until all but the slices, or those slices, are on the disk.
  void sync_layout() const;
  void sync(Range slices) const;
  /// Gives the folder its name. Returns the seconds spent waiting for the disk.
  double commit();

 private:
  Output output_;
  std::filesystem::path partial_;
  PosixFile record_;  ///< it holds the lock
  PosixFile progress_;
  Index slices_ = 0;
  std::atomic<bool> keep_ = progress_.size() > 0;
};

}  // namespace ctrecon
