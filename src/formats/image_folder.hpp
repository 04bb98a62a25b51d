#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/if_readable.hpp"
#include "formats/image_names.hpp"

namespace ctrecon {

// These two return false if the path cannot be examined, for example for lack of permission.
bool is_there(const std::filesystem::path& path);
bool is_folder(const std::filesystem::path& path);

/// The names in a folder, sorted by kind and then in natural order. Hidden names are left out.
struct Folder {
  using NameTest = bool (*)(std::string_view name);

  /// Lists a folder; an empty path is the working directory. `is_image` says which files hold frames. Throws
  /// InputError if the folder cannot be listed.
  explicit Folder(std::filesystem::path where, NameTest is_image = is_image_name);
  /// Returns an empty listing if the folder cannot be listed.
  static Folder if_readable(const std::filesystem::path& where, NameTest is_image = is_image_name);

  std::string name() const { return path.empty() ? "." : path.string(); }
  std::vector<std::filesystem::path> paths_of(const std::vector<std::string>& names) const;

  std::filesystem::path path;
  std::vector<std::string> images;
  std::vector<std::string> folders;
  std::vector<std::string> others;

 private:
  Folder() = default;
};

/// Returns the series of images in a folder, except for volumes that earlier runs left there.
std::vector<Series> series_in(const Folder& folder);

/// Returns true for a single PNG file, which cannot be a scan.
bool may_be_a_preview(const Series& series);

}  // namespace ctrecon
