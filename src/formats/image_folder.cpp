#include "formats/image_folder.hpp"

#include <fmt/core.h>

#include "base/if_readable.hpp"
#include "ctrecon/errors.hpp"
#include "volumes/volume_format.hpp"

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

std::vector<Series> series_in(const Folder& folder) {
  std::vector<Series> all = series_among(folder.images);
  if (is_volume_folder(folder.path)) return all;
  std::erase_if(all, [&](const Series& series) {
    const fs::path first = folder.path / series.front();
    return is_volume_file(first) || is_data_file_of_volume(first);
  });
  return all;
}

bool may_be_a_preview(const Series& series) {
  return series.size() == 1 && series_key(series.front()).ends_with(".png");
}

}  // namespace ctrecon
