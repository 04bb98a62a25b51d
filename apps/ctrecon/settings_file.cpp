#include "settings_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <numeric>
#include <optional>

#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

#include "ctrecon/errors.hpp"

namespace ctrecon::cli {
namespace {

std::string contents_of(const std::filesystem::path& path) {
  constexpr std::size_t kMostBytes = std::size_t{1} << 16;
  std::ifstream file(path, std::ios::binary);
  std::string text(kMostBytes + 1, '\0');
  file.read(text.data(), std::ssize(text));
  text.resize(file.gcount());
  if (!file.is_open() || file.bad())
    throw InputError(fmt::format("cannot read the settings file {}; check its name", path.string()));
  if (text.size() > kMostBytes || text.find('\0') != std::string::npos) {
    throw InputError(
        fmt::format("{} is not a settings file: it must be TOML in UTF-8, of at most 64 KiB", path.string()));
  }
  if (text.empty())
    throw InputError(fmt::format("the settings file {} is empty; write it again, or leave it out", path.string()));
  // The parser recurses once for each dot of a key.
  constexpr int kMostDotsALine = 200;
  int dots = 0;
  for (const char letter : text) {
    dots = letter == '\n' ? 0 : dots + (letter == '.' ? 1 : 0);
    if (dots > kMostDotsALine)
      throw InputError(
          fmt::format("{} is not a settings file: a line has over {} dots", path.string(), kMostDotsALine));
  }
  return text;
}

std::string text_of(const toml::node& node, const std::string& place) {
  if (const auto* text = node.as_string()) return text->get();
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

const Flag* find_flag(const Command& command, const std::string& name) {
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) {
      if (flag.long_name() == name) return &flag;
    }
  }
  return nullptr;
}

std::size_t edit_distance(const std::string& from, const std::string& to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      diagonal =
          std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter == to[i - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

[[noreturn]] void refuse_key(const std::string& name, const std::string& place, const Command& command) {
  std::string nearest;
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) {
      if (edit_distance(name, flag.long_name()) < edit_distance(name, nearest) &&
          flag.long_name().starts_with("--"))
        nearest = flag.long_name();
    }
  }
  throw InputError(fmt::format("{}: there is no flag {}; {}", place, name,
                               edit_distance(name, nearest) <= 3 && !nearest.empty()
                                   ? fmt::format("did you mean {}?", nearest.substr(2))
                                   : fmt::format("see 'ctrecon {} --help'", command.name)));
}

/// Some say the same in several ways, so one on the command line overrides the others too.
bool is_overridden(const std::string& name, const std::vector<std::string>& given) {
  const std::vector<std::vector<std::string>> rivals = {{"--arc", "--angle-step", "--angles"},
                                                        {"--flats", "--open-beam"}};
  for (const std::vector<std::string>& group : rivals) {
    if (std::ranges::count(group, name) > 0) return std::ranges::find_first_of(given, group) != given.end();
  }
  return std::ranges::count(given, name) > 0;
}

void set_flag(const Flag& flag, const toml::node& value, const std::string& place,
              const std::filesystem::path& file) {
  if (flag.value.empty()) {
    if (!value.is_boolean()) throw InputError(fmt::format("{}: {} must be true or false", place, flag.long_name()));
    if (value.value_or(false)) flag.set({});
    return;
  }
  const std::string text = text_of(value, place);
  try {
    if (flag.is_path) check_is_not_settings(file.parent_path() / text, file);
    flag.set(flag.is_path ? (file.parent_path() / text).string() : text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", place, error.what()));
  }
}

}  // namespace

void check_is_not_settings(const std::filesystem::path& named, const std::filesystem::path& settings) {
  if (std::error_code ignored; std::filesystem::equivalent(named, settings, ignored)) {
    throw InputError(fmt::format("{} is a settings file of this run, and must stay as it is; choose another name",
                                 named.string()));
  }
}

std::vector<std::string> apply_settings(const std::filesystem::path& path, const Command& command,
                                        const std::vector<Command>& commands,
                                        const std::vector<std::string>& given) {
  toml::table table;
  try {
    table = toml::parse(contents_of(path));
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}, line {}: {}; each line must read like roll = 0.5 or filter = \"hann\"",
                                 path.string(), error.source().begin.line, error.description()));
  }
  std::vector<std::string> applied;
  for (const auto& [key, value] : table) {
    std::string name = "--" + std::string(key.str());
    std::ranges::replace(name, '_', '-');
    const std::string place = fmt::format("{}, line {}", path.string(), value.source().begin.line);
    if (std::ranges::count(applied, name) > 0)
      throw InputError(fmt::format("{}: {} is given twice; remove one", place, name));
    if (const Flag* const flag = find_flag(command, name)) {
      if (!is_overridden(name, given)) set_flag(*flag, value, place, path);
      applied.push_back(name);
    } else if (std::ranges::none_of(commands,
                                    [&](const Command& other) { return find_flag(other, name) != nullptr; })) {
      refuse_key(name, place, command);
    }
  }
  return applied;
}

}  // namespace ctrecon::cli
