#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace ctrecon::cli {

/// A key with its value, as a flag would have them.
struct Entry {
  /// The text, from the folder of the file.
  std::filesystem::path path() const { return file.parent_path() / text; }

  /// Such as "--voxel-size".
  std::string name;
  std::string text;
  /// In place of the text, for true and false.
  std::optional<bool> is_on;
  /// Such as "jobs.toml, line 3".
  std::string place;
  std::filesystem::path file;
};

struct Table {
  /// Empty for the keys before the first table.
  std::string name;
  std::string place;
  std::vector<Entry> entries;
};

/// The keys of a file without tables. Throws InputError.
std::vector<Entry> read_settings(const std::filesystem::path& path);

/// The unnamed table, and then each [name] and each [[name]], those of one name in order. Throws InputError.
std::vector<Table> read_tables(const std::filesystem::path& path);

}  // namespace ctrecon::cli
