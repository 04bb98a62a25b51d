#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/if_readable.hpp"

namespace ctrecon {

// Both are false for what cannot be looked at.
bool is_there(const std::filesystem::path& path);
bool is_folder(const std::filesystem::path& path);

/// The names in a folder that are not hidden, in natural order.
struct Folder {
  /// An empty path is the working directory. Throws InputError if it cannot be listed.
  explicit Folder(std::filesystem::path where);
  /// Empty in that case.
  static Folder if_readable(const std::filesystem::path& where);

  std::string name() const { return path.empty() ? "." : path.string(); }
  std::vector<std::filesystem::path> paths_of(const std::vector<std::string>& names) const;

  std::filesystem::path path;
  std::vector<std::string> images;
  std::vector<std::string> folders;
  std::vector<std::string> others;

 private:
  Folder() = default;
};

}  // namespace ctrecon
