#pragma once

#include <atomic>
#include <filesystem>
#include <vector>

#include "ctrecon/output.hpp"
#include "files/output_places.hpp"

namespace ctrecon {

/// An output in the making: a file at partial_path(), which is removed again unless it is committed or kept.
/// A lock keeps other writers out.
class PendingFile {
 public:
  /// Throws InputError if the output cannot be written, or would replace one of `inputs` or an unwanted file.
  explicit PendingFile(Output output, const std::vector<std::filesystem::path>& inputs = {},
                       Leftover leftover = Leftover::discard);
  ~PendingFile();

  const std::filesystem::path& path() const { return partial_; }
  const PosixFile& file() const { return file_; }

  /// Throws InputError if a file of this size cannot be had. Call it while the file is still empty.
  void check_space(Index bytes) const;
  /// Gives it that size, and its disk blocks where the file system can. Throws InputError.
  void claim_space(Index bytes) const;
  /// Empties a leftover, which is else kept.
  void clear();
  /// Any thread may call it.
  void keep() { keep_ = true; }
  /// Gives the file its name. Returns the seconds spent waiting for the disk.
  double commit();

 private:
  Output output_;
  std::filesystem::path partial_;
  PosixFile file_;
  std::atomic<bool> keep_ = file_.size() > 0;
};

}  // namespace ctrecon
