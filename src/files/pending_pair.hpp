#pragma once

// An output of two files: a small header under the output's name, and a data file that the header names.
//
// No system renames two files at once. The header therefore appears last, and an old header is moved aside first,
// so that a header never stands beside the data of another job. The working files are named after the header:
//
//   OUTPUT.partial             the data
//   OUTPUT.partial.header      the new header, which is empty until the commit
//   OUTPUT.partial.old-header  the header that is being replaced, during the commit

#include <functional>
#include <string>

#include "files/pending_file.hpp"

namespace ctrecon {

/// The header of a pair that is being written. It holds the lock on the output's name.
class PendingHeader {
 public:
  /// Throws InputError as PendingFile does. The caller checks that the file `data` is the output's to replace.
  PendingHeader(const Output& output, std::filesystem::path data, const std::vector<std::filesystem::path>& inputs);

  /// Returns the output for the data's PendingFile, whose working name must be partial_path() of the header.
  Output data_output() const;
  /// Returns the file whose permissions the data take: the old data file, or else the old header.
  std::filesystem::path data_model() const;

  /// Allocates disk blocks for the header, so that a disk that fills up meanwhile cannot fail the commit.
  void reserve_header(Index bytes) const { header_file_.file().reserve(0, bytes); }
  /// Gives both files their names, unless `check` throws InputError just before. If the data cannot be renamed, an
  /// old pair stays as it was. Returns the seconds spent waiting for the disk.
  double commit_pair(const std::string& text, PendingFile& data, const std::function<void()>& check);

 private:
  const Output header_output_;
  const std::filesystem::path data_path_;
  PendingFile header_file_;
};

/// Returns true if a commit, live or killed, has moved the old header aside or has renamed the data, and the
/// new header does not have its name yet.
bool is_in_commit(const std::filesystem::path& header, const std::filesystem::path& data);

/// Repairs a pair whose writer was killed in the commit. If the data have their name, the new header gets its own,
/// and otherwise the old header comes back. Returns true in the first case.
bool settle_interrupted_commit(const std::filesystem::path& header, const std::filesystem::path& data);

}  // namespace ctrecon
