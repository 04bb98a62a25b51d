#include "settings_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "ctrecon/errors.hpp"

namespace ctrecon::cli {
namespace {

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

/// Returns whether a flag in `given` overrides the flag `name`. Some flags are alternative ways to set one thing,
/// so each of them overrides all in its group.
bool is_overridden(const std::string& name, const std::vector<std::string>& given) {
  const std::vector<std::vector<std::string>> alternatives = {{"--arc", "--angle-step", "--angles"},
                                                              {"--flats", "--open-beam"}};
  for (const std::vector<std::string>& group : alternatives) {
    if (std::ranges::count(group, name) > 0) return std::ranges::find_first_of(given, group) != given.end();
  }
  return std::ranges::count(given, name) > 0;
}

void set_flag(const Flag& flag, const Entry& entry) {
  try {
    if (flag.value.empty()) {
      if (!entry.is_on) throw InputError(entry.name + " must be true or false");
      if (*entry.is_on) flag.set({});
      return;
    }
    if (entry.is_on) throw InputError(entry.name + " must be a number, a text or a list of them");
    if (flag.is_path) check_is_not_settings(entry.path(), entry.file);
    flag.set(flag.is_path ? entry.path().string() : entry.text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", entry.place, error.what()));
  }
}

}  // namespace

void check_is_not_settings(const std::filesystem::path& named, const std::filesystem::path& settings) {
  if (std::error_code ignored; std::filesystem::equivalent(named, settings, ignored)) {
    throw InputError(fmt::format("{} is a settings file of this run, and must stay as it is; choose another name",
                                 named.string()));
  }
}

void refuse_entry(const Entry& entry, const Command& command, std::vector<std::string> other_names) {
  for (const FlagGroup& group : command.groups) {
    for (const Flag& flag : group.flags) {
      if (flag.long_name().starts_with("--")) other_names.push_back(flag.long_name());
    }
  }
  const auto distance = [&](const std::string& name) { return edit_distance(entry.name, name); };
  const std::string nearest = std::ranges::min(other_names, {}, distance);
  throw InputError(fmt::format("{}: there is no flag {}; {}", entry.place, entry.name,
                               distance(nearest) <= 3 ? fmt::format("did you mean {}?", nearest.substr(2))
                                                      : fmt::format("see 'ctrecon {} --help'", command.name)));
}

void apply_settings(const std::vector<Entry>& entries, const Command& command, const std::vector<Command>& commands,
                    std::vector<std::string>& given) {
  const std::vector<std::string> overriding = given;
  for (const Entry& entry : entries) {
    if (const Flag* const flag = command.find(entry.name)) {
      if (!is_overridden(entry.name, overriding)) set_flag(*flag, entry);
      given.push_back(entry.name);
    } else if (std::ranges::none_of(commands,
                                    [&](const Command& other) { return other.find(entry.name) != nullptr; })) {
      refuse_entry(entry, command);
    }
  }
}

}  // namespace ctrecon::cli
