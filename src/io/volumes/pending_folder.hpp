#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "ctrecon/output.hpp"
#include "io/posix_file.hpp"

namespace ctrecon {

/// Whether ctrecon wrote it, as its record shows.
bool is_volume_folder(const std::filesystem::path& folder);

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
  /// For writing.
  PosixFile open_slice(Index slice) const;
  /// Gives the folder its name. Returns the seconds spent waiting for the disk.
  double commit();

 private:
  Output output_;
  std::filesystem::path partial_;
  PosixFile record_;  ///< it holds the lock
  Index slices_ = 0;
  bool keep_ = false;
};

}  // namespace ctrecon
