#include "toml_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "ctrecon/errors.hpp"

namespace ctrecon::cli {
namespace {

/// Returns the file's text. `kind` names the file in messages, such as "settings file".
std::string contents_of(const std::filesystem::path& path, const char* kind, std::size_t max_kib) {
  std::ifstream file(path, std::ios::binary);
  std::string text(max_kib * 1024 + 1, '\0');
  file.read(text.data(), std::ssize(text));
  text.resize(file.gcount());
  if (!file.is_open() || file.bad())
    throw InputError(fmt::format("cannot read the {} {}; check its name", kind, path.string()));
  if (text.size() > max_kib * 1024 || text.find('\0') != std::string::npos) {
    throw InputError(
        fmt::format("{} is not a {}: it must be TOML in UTF-8, of at most {} KiB", path.string(), kind, max_kib));
  }
  if (text.empty()) throw InputError(fmt::format("the {} {} is empty; write it again", kind, path.string()));
  // The TOML parser recurses once for each dot of a key, so too many dots would overflow the stack.
  constexpr int kMaxDotsPerLine = 200;
  int dots = 0;
  for (const char letter : text) {
    dots = letter == '\n' ? 0 : dots + (letter == '.' ? 1 : 0);
    if (dots > kMaxDotsPerLine)
      throw InputError(
          fmt::format("{} is not a {}: a line has over {} dots", path.string(), kind, kMaxDotsPerLine));
  }
  return text;
}

toml::table parse_file(const std::filesystem::path& path, const char* kind, std::size_t max_kib) {
  try {
    return toml::parse(contents_of(path, kind, max_kib));
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}, line {}: {}; each line must read like roll = 0.5 or filter = \"hann\"",
                                 path.string(), error.source().begin.line, error.description()));
  }
}

std::string place_of(const toml::node& node, const std::filesystem::path& path) {
  return fmt::format("{}, line {}", path.string(), node.source().begin.line);
}

std::string text_of(const toml::node& node, const std::string& place) {
  if (const auto* text = node.as_string()) {
    if (text->get().find('\0') != std::string::npos)
      throw InputError(place + ": a text cannot hold \\u0000; remove it");
    return text->get();
  }
  if (const auto* whole = node.as_integer()) return std::to_string(whole->get());
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  const toml::array* const array = node.as_array();
  if (array == nullptr)
    throw InputError(
        fmt::format("{}: the value must be a number, a text or a list of them, and in no [table]", place));
  std::string joined;
  for (const toml::node& element : *array)
    joined += (&element == &array->front() ? "" : ",") + text_of(element, place);
  return joined;
}

void add_entry(std::vector<Entry>& entries, std::string_view key, const toml::node& value,
               const std::filesystem::path& path) {
  Entry entry{"--" + std::string(key), "", value.value_exact<bool>(), place_of(value, path), path};
  std::ranges::replace(entry.name, '_', '-');
  if (std::ranges::count(entries, entry.name, &Entry::name) > 0)
    throw InputError(fmt::format("{}: {} is given twice; remove one", entry.place, entry.name));
  if (!entry.is_on) entry.text = text_of(value, entry.place);
  if (const toml::array* const list = value.as_array()) {
    for (const toml::node& item : *list) entry.items.push_back(text_of(item, entry.place));
  }
  entries.push_back(entry);
}

std::vector<Entry> entries_in(const toml::table& table, const std::filesystem::path& path) {
  std::vector<Entry> entries;
  for (const auto& [key, value] : table) add_entry(entries, key.str(), value, path);
  return entries;
}

}  // namespace

std::vector<Entry> read_settings(const std::filesystem::path& path) {
  return entries_in(parse_file(path, "settings file", 64), path);
}

std::vector<Table> read_tables(const std::filesystem::path& path) {
  std::vector<Table> tables(1);
  const toml::table all = parse_file(path, "batch file", 16384);
  for (const auto& [key, value] : all) {
    const auto add_table = [&, name = std::string(key.str())](const toml::node& table) {
      tables.push_back({name, place_of(table, path), entries_in(*table.as_table(), path)});
    };
    if (value.is_table()) {
      add_table(value);
    } else if (value.is_array_of_tables()) {
      for (const toml::node& table : *value.as_array()) add_table(table);
    } else {
      add_entry(tables.front().entries, key.str(), value, path);
    }
  }
  return tables;
}

}  // namespace ctrecon::cli
