#pragma once

#include <atomic>
#include <filesystem>
#include <vector>

#include "ctrecon/output.hpp"
#include "files/output_places.hpp"

namespace ctrecon {

/// An output file that is still being written, under the name partial_path(). A lock keeps other writers out. The
/// destructor removes the file unless it was committed or kept.
class PendingFile {
 public:
  /// Throws InputError if the output cannot be written, would replace one of `inputs`, or exists and may not be
  /// overwritten. The file takes the permissions of `model`, which by default is the file that it replaces.
  /// `partial` is another name for the file to have until it is committed.
  explicit PendingFile(Output output, const std::vector<std::filesystem::path>& inputs = {},
                       Leftover leftover = Leftover::discard, const std::filesystem::path& model = {},
                       const std::filesystem::path& partial = {});
  ~PendingFile();

  /// A library that opens the file by this name must do so right after check_space() or claim_space(). Both throw
  /// Error if the name has passed to another job's file.
  const std::filesystem::path& path() const { return partial_; }
  const PosixFile& file() const { return file_; }

  /// Throws InputError if there is no room for a file of this size. Call it only while the file is empty.
  void check_space(Index bytes) const;
  /// Sets the file's size, and allocates its disk blocks if the file system supports that. Throws InputError.
  void claim_space(Index bytes) const;
  /// Empties a file that an earlier run left. Without this call, such a file keeps its contents and is not removed.
  void clear();
  /// Stops the destructor from removing the file. Any thread may call it.
  void keep() { keep_ = true; }
  /// Renames the file to the output's name. Returns the seconds spent waiting for the disk.
  double commit();

  // The steps of commit(), for a caller that renames several files in quick succession.

  /// Does all that may take long or fail before the renaming, and keeps the file.
  void seal();
  /// Renames a sealed file. Returns 0 on success, and an errno value otherwise.
  int take_name() const;
  /// Makes a sealed file that stays behind writable again, because a later run must be able to lock it.
  void unseal() const;

 private:
  Output output_;
  std::filesystem::path model_;
  std::filesystem::path partial_;
  PosixFile file_;
  std::atomic<bool> keep_ = file_.size() > 0;
};

}  // namespace ctrecon
