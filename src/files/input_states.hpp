#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <vector>

namespace ctrecon {

/// Remembers the state in which a job found its input files, so that it can tell when one is overwritten, extended
/// or replaced. The job would otherwise mix the old contents with the new.
class InputStates {
 public:
  /// Notes the present state of each regular file that is not known yet.
  void add(const std::vector<std::filesystem::path>& files);
  /// Throws InputError if a file has changed since it was added. A file that is gone does not count, because it
  /// either stays readable as it was, or makes the read fail. Any thread may call it.
  void check_unchanged() const;

 private:
  /// The paths are absolute, because the process may change its folder.
  std::map<std::filesystem::path, struct stat> states_;
};

}  // namespace ctrecon
