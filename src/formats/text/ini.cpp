#include "formats/text/ini.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "ctrecon/errors.hpp"
#include "files/text_file.hpp"
#include "files/unit_names.hpp"

namespace ctrecon {

Ini::Ini(std::string_view text, std::string file) : file_(std::move(file)) {
  std::map<std::string, Entry>* section = &sections_[""];
  Index number = 0;
  for (const std::string_view whole_line : lines_of(text, file_)) {
    ++number;
    const std::string_view line = trimmed(whole_line);
    const std::size_t equals = line.find('=');
    if (line.starts_with('[') && line.ends_with(']')) {
      section = &sections_[plain_word(line.substr(1, line.size() - 2))];
    } else if (equals != std::string_view::npos && !line.starts_with(';') && !line.starts_with('#')) {
      const Entry entry{std::string(trimmed(line.substr(0, equals))), std::string(trimmed(line.substr(equals + 1))),
                        number};
      Entry& first = section->try_emplace(plain_word(entry.name), entry).first->second;
      if (first.value != entry.value) first.contradicted_in = number;
    }
  }
}

std::string Ini::label(const Key& key) const { return fmt::format("[{}] {} in {}", key.section, key.name, file_); }

std::vector<Ini::Key> Ini::keys(const std::string& section) const {
  std::vector<Key> keys;
  if (const auto found = sections_.find(plain_word(section)); found != sections_.end()) {
    for (const auto& [plain, entry] : found->second) keys.push_back({section, entry.name});
  }
  return keys;
}

std::optional<std::string> Ini::text(const Key& key) const {
  const auto section = sections_.find(plain_word(key.section));
  if (section == sections_.end()) return std::nullopt;
  const auto found = section->second.find(plain_word(key.name));
  if (found == section->second.end()) return std::nullopt;
  const Entry& entry = found->second;
  if (entry.contradicted_in > 0) {
    throw InputError(fmt::format("{} differs between lines {} and {}; remove the wrong one", label(key), entry.line,
                                 entry.contradicted_in));
  }
  return entry.value.empty() ? std::nullopt : std::optional(entry.value);
}

std::optional<double> Ini::number(const Key& key) const {
  const std::optional<std::string> value = text(key);
  if (!value) return std::nullopt;
  // Someone who edits the file may add quotes, or a comment after a blank.
  std::string digits = value->substr(0, std::min(value->find(" ;"), value->find(" #")));
  std::erase(digits, '"');
  std::ranges::replace(digits, ',', '.');
  if (const std::optional<double> number = to_number(trimmed(digits))) return number;
  throw InputError(fmt::format("{} is '{}'; make it a plain number", label(key), excerpt(*value)));
}

double Ini::required(const Key& key) const {
  if (const std::optional<double> value = number(key)) return *value;
  throw InputError(fmt::format("{} is missing; check that the file is whole", label(key)));
}

Index Ini::whole(const Key& key, Index least, Index most) const {
  const double value = required(key);
  if (value < static_cast<double>(least) || value > static_cast<double>(most) || value != std::floor(value)) {
    throw InputError(fmt::format("{} is {}, but must be a whole number from {} to {}; correct it", label(key),
                                 value, least, most));
  }
  return static_cast<Index>(value);
}

}  // namespace ctrecon
