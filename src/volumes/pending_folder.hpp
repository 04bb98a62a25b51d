#pragma once

#include <atomic>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "ctrecon/output.hpp"
#include "files/posix_file.hpp"

namespace ctrecon {

/// Says what a format puts in its folder. Nothing else in a folder is ever deleted or replaced.
struct FolderLayout {
  /// The file at the top of the folder that describes the volume. The writer holds its lock on this file.
  std::string_view metadata_name;
  /// Returns true if ctrecon wrote this text of the metadata file.
  bool (*is_own_metadata)(const std::string& text) = nullptr;
  /// Returns true for the name of any other file or subfolder of the format. The name is relative to the top of the
  /// folder, and a subfolder's name ends in a slash.
  bool (*is_own_name)(std::string_view name) = nullptr;
  /// Returns true if ctrecon wrote this file of a finished volume. It is null if the name is all there is to go by.
  bool (*has_own_contents)(const std::filesystem::path& file) = nullptr;
  /// Is set for a format that has the metadata file only until it is committed. Returns true if ctrecon wrote this
  /// finished folder.
  bool (*is_finished_volume)(const std::filesystem::path& folder) = nullptr;

  /// Returns true if ctrecon wrote the folder, or began to.
  bool is_volume(const std::filesystem::path& folder) const;
};

std::filesystem::path without_last_slash(std::filesystem::path path);

/// Returns the real name of an output folder: without the last slash, and with a symbolic link followed, as a last
/// slash means in POSIX.
std::filesystem::path real_folder_path(const std::filesystem::path& output);

/// Deletes a folder that shards have shared. A writer that still has it open fails.
void remove_shared_folder(const FolderLayout& layout, const std::filesystem::path& folder);

/// Returns the file that lists the finished slices while the folder `output` is being written.
std::filesystem::path folder_progress_path(const std::filesystem::path& output);

/// An output folder that is being written. As with PendingFile, it lies at partial_path() until it is committed, a
/// lock keeps other writers out, and the destructor removes it unless it is committed or kept. It deletes only the
/// files of its layout, and replaces an existing folder only if that folder holds nothing else.
///
/// A user may delete the folder while it is being written, and another job may then make one of the same name. This
/// object never touches that folder; it throws Error instead.
///
/// A shared folder has another name, and several processes write in it. It has no lock and no progress file, and is
/// never cleared or removed by this class. Whoever commits it must hold the lock of the output.
class PendingFolder {
 public:
  /// Throws InputError if the output cannot be written, or would replace one of `inputs` or a file that the caller
  /// did not agree to replace. `shared` is empty, or the name of a shared folder.
  PendingFolder(const FolderLayout& layout, Output output, const std::vector<std::filesystem::path>& inputs,
                const std::filesystem::path& shared = {});
  ~PendingFolder();

  bool is_shared() const { return is_shared_; }
  /// Returns the folder's temporary name.
  const std::filesystem::path& path() const { return partial_; }
  /// Returns a file for the caller's list of finished slices. The file is not part of the finished folder.
  const PosixFile& progress_file() const { return progress_; }

  /// Throws InputError unless the disk has room for `bytes`.
  void check_space(Index bytes) const;
  /// Writes the metadata file. Call it before making any other file, so that a later run recognizes the folder.
  /// Throws InputError if that file, or one of `largest_file_bytes`, would pass the limit on file sizes.
  void write_metadata(const std::string& text, Index largest_file_bytes);
  /// Opens a file by its relative name, and first creates it and its subfolders if they are missing.
  PosixFile open(const std::filesystem::path& name) const;
  /// Opens a file that was made earlier. Throws Error if it is gone, because a new one would lack what it held.
  PosixFile reopen(const std::filesystem::path& name) const;
  /// Creates a file of `bytes` and reserves its disk blocks. Throws InputError.
  void claim_space(const std::filesystem::path& name, Index bytes) const;
  /// Deletes a file, if it exists.
  void remove(const std::filesystem::path& name) const;
  /// Discards the work of an earlier run.
  void clear();
  /// Keeps the destructor from removing the folder. Any thread may call it.
  void keep() { keep_ = true; }
  /// Waits until the metadata, the progress file and the names at the top of the folder are on the disk.
  void sync_layout() const;
  /// Waits until these files, and the subfolders that lead to them, are on the disk.
  void sync(const std::vector<std::filesystem::path>& names) const;
  /// Gives the folder its final name. If the output asks to be synced, it first syncs the files in `names`. Returns
  /// the seconds spent waiting for the disk. The `work_files` are deleted only after the renaming, so that an
  /// interrupted commit can be repeated.
  double commit(const std::vector<std::filesystem::path>& names,
                const std::vector<std::filesystem::path>& work_files = {});

 private:
  /// Throws Error unless the folder's name still leads to the metadata file that this object has locked.
  void check_is_own() const;
  /// Opens a file for reading and writing, with these further flags of open(2).
  PosixFile open_with(int flags, const std::filesystem::path& name) const;

  const FolderLayout layout_;
  const Output output_;
  const bool is_shared_;
  const std::filesystem::path partial_;
  PosixFile folder_;
  PosixFile metadata_;  ///< holds the lock
  PosixFile progress_;
  std::atomic<bool> keep_ = is_shared_ || progress_.size() > 0;
};

}  // namespace ctrecon
