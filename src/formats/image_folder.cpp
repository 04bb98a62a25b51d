#include "formats/image_folder.hpp"

#include <fmt/core.h>

#include "base/if_readable.hpp"
#include "ctrecon/errors.hpp"

namespace ctrecon {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

Folder::Folder(fs::path where, NameTest is_image) : path(std::move(where)) {
  std::error_code error;
  for (fs::directory_iterator entry(name(), error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    std::string file_name = entry->path().filename().string();
    if (file_name.starts_with('.')) continue;
    std::error_code ignored;
    (entry->is_directory(ignored) ? folders : (is_image(file_name) ? images : others))
        .push_back(std::move(file_name));
  }
  if (error) {
    throw InputError(
        fmt::format("cannot list the folder {}: {}; check its name and permissions", name(), error.message()));
  }
  for (auto* names : {&images, &folders, &others}) sort_naturally(*names);
}

Folder Folder::if_readable(const fs::path& where, NameTest is_image) {
  try {
    return Folder(where, is_image);
  } catch (const InputError&) {
    return {};
  }
}

std::vector<fs::path> Folder::paths_of(const std::vector<std::string>& names) const {
  std::vector<fs::path> paths;
  paths.reserve(names.size());
  for (const std::string& file_name : names) paths.push_back(path / file_name);
  return paths;
}

}  // namespace ctrecon
