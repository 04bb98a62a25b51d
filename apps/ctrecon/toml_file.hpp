#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace ctrecon::cli {

/// A TOML key and its value, converted to the name and the text of a command-line flag.
struct Entry {
  /// Returns the value as a path. A relative path starts at the folder of the TOML file.
  std::filesystem::path path() const { return file.parent_path() / text; }

  /// The long flag, such as "--voxel-size".
  std::string name;
  std::string text;
  /// The value if it is true or false. `text` is then empty.
  std::optional<bool> is_on;
  /// Where the key stands, for messages, such as "jobs.toml, line 3".
  std::string place;
  std::filesystem::path file;
  /// The elements of the value if it is a list. `text` has them between commas.
  std::vector<std::string> items{};
};

struct Table {
  /// The name is empty for the keys that come before the first table.
  std::string name;
  std::string place;
  std::vector<Entry> entries;
};

/// Returns the keys of a settings file, which has no tables. Throws InputError if the file is unreadable or
/// invalid.
std::vector<Entry> read_settings(const std::filesystem::path& path);

/// Returns the unnamed table first, and then each [name] and [[name]]. Tables of one name keep their order in the
/// file. Throws InputError if the file is unreadable or invalid.
std::vector<Table> read_tables(const std::filesystem::path& path);

}  // namespace ctrecon::cli
