#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <functional>
#include <map>
#include <vector>

#include "base/digest.hpp"
#include "files/posix_file.hpp"

namespace ctrecon {

/// Adds `count` pieces of up to 1 KiB to a digest. They are spread evenly over a file of `size` bytes.
Digest with_samples_of_file(Digest digest, const PosixFile& file, Index size, Index count);

/// Remembers the state in which a job found its input files, so that it can tell when one is overwritten, extended
/// or replaced. The job would otherwise mix the old contents with the new.
class InputStates {
 public:
  /// Notes the present state of each regular file that is not known yet.
  void add(const std::vector<std::filesystem::path>& files);
  /// Notes the present state of the folder that holds a scan's frames. If files are later added to it or removed,
  /// `has_more_frames` must tell whether the scan has grown.
  void watch_folder(const std::filesystem::path& folder, std::function<bool()> has_more_frames);
  /// Adds the files and the folders of another scan, in the state in which it found them.
  void merge(const InputStates& other);

  /// Throws InputError if a file has changed since it was added. A file that is gone does not count, because it
  /// either stays readable as it was, or makes the read fail. Any thread may call it.
  void check_files() const;
  /// Works like check_files(), but also throws if frames were added to the folder. It takes longer, because it may
  /// open the scan again.
  void check_unchanged() const;

 private:
  struct State {
    bool has_changed(const std::filesystem::path& path) const;

    struct stat status;
    /// The number of pieces of the file that `contents` is a digest of.
    Index samples;
    std::string contents;
  };

  struct WatchedFolder {
    std::filesystem::path path;
    std::filesystem::file_time_type time;
    std::function<bool()> has_more_frames;
  };

  /// The paths are absolute, because the process may change its folder.
  std::map<std::filesystem::path, State> states_;
  std::vector<WatchedFolder> folders_;
};

}  // namespace ctrecon
