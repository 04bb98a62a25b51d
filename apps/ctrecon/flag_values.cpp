#include "flag_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "ctrecon/errors.hpp"
#include "files/text_file.hpp"

namespace ctrecon::cli {

double parse_number(const std::string& text) {
  const std::optional<double> number = to_number(trimmed(text));
  if (!number) {
    throw InputError(fmt::format("'{}' is not a number; write one such as 12.5, without units", text));
  }
  return *number;
}

Index parse_whole(const std::string& text, Index least) {
  const std::optional<Index> number = to_number<Index>(trimmed(text));
  if (!number || *number < least) {
    throw InputError(fmt::format("'{}' is not a whole number of {} or more", text, least));
  }
  return *number;
}

IndexRange parse_range(const std::string& text) {
  const std::vector<std::string> ends = split(text, ':');
  if (ends.size() != 2)
    throw InputError(fmt::format("'{}' is not a range; write A:B, for A up to but not including B", text));
  return {ends[0].empty() ? 0 : parse_whole(ends[0], 0),
          ends[1].empty() ? std::nullopt : std::optional(parse_whole(ends[1], 0))};
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> fields(1);
  for (const char letter : text) {
    if (letter == separator) {
      fields.emplace_back();
    } else {
      fields.back() += letter;
    }
  }
  return fields;
}

std::vector<std::string> split_fields(const std::string& text, std::size_t count, bool one_for_all) {
  std::vector<std::string> fields = split(text, ',');
  if (one_for_all && fields.size() == 1) fields.resize(count, text);
  if (fields.size() != count) {
    throw InputError(
        fmt::format("'{}' must be {}{} numbers between commas", text, one_for_all ? "one number, or " : "", count));
  }
  return fields;
}

std::size_t parse_choice(const std::string& text, const std::vector<std::string>& names) {
  const auto found = std::find(names.begin(), names.end(), text);
  if (found == names.end()) throw InputError(fmt::format("'{}' is not one of {}", text, fmt::join(names, ", ")));
  return found - names.begin();
}

}  // namespace ctrecon::cli
