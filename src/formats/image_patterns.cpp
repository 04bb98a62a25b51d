#include "formats/image_patterns.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "base/printable.hpp"

namespace ctrecon {
namespace {

/// Makes each of the `special` characters of the text match only itself.
std::string with_literal(std::string_view special, std::string_view text) {
  std::string pattern;
  for (const char letter : text)
    pattern += special.find(letter) == std::string_view::npos ? std::string{letter} : std::string{'[', letter, ']'};
  return pattern;
}

/// Returns the series' first name as a pattern, with `wildcard` for each number that changes. The wildcard "?" is
/// repeated for each digit.
std::string pattern_with(const std::string& wildcard, const Series& series) {
  std::string name = with_literal("[*?", series.front());
  // A backslash would escape the next character, and a message cannot show a control character.
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter == '\\' || letter < ' '; }, '?');
  std::vector<std::string_view> shared = numbers_in(series.front());
  for (const std::string& other : series) {
    const std::vector<std::string_view> numbers = numbers_in(other);
    for (std::size_t i = 0; i < shared.size(); ++i) {
      if (i >= numbers.size() || numbers[i] != shared[i]) shared[i] = {};
    }
  }
  return with_numbers_replaced(name, [&](std::string_view number, std::size_t position) {
    if (!shared[position].empty()) return std::string(number);
    return wildcard == "?" ? std::string(number.size(), '?') : wildcard;
  });
}

}  // namespace

std::vector<std::string> names_matching(const std::string& pattern, const std::vector<std::string>& names) {
  std::vector<std::string> matches;
  for (const std::string& own : {pattern, with_literal("[", pattern)}) {
    if (!matches.empty()) break;
    std::ranges::copy_if(names, std::back_inserter(matches),
                         [&](const std::string& name) { return ::fnmatch(own.c_str(), name.c_str(), 0) == 0; });
  }
  return matches;
}

Series frames_among(std::vector<std::string> matches) {
  const std::vector<Series> all = series_among(matches);
  std::erase_if(matches, [neutral = shared_words(all)](const std::string& name) {
    return role_of(name, neutral) != Role::frames;
  });
  return matches.empty() ? all.front() : matches;
}

std::string suggested_pattern(const std::filesystem::path& folder, const Series& wanted,
                              const std::vector<std::string>& names, Role role) {
  if (wanted.size() == 1) return shell_quoted((folder / wanted.front()).string());
  Series sorted = wanted;
  std::ranges::sort(sorted);
  for (const char* wildcard : {"*", "[0-9]*", "*[0-9]", "[0-9]*[0-9]", "?"}) {
    const std::string own = pattern_with(wildcard, wanted);
    // The names of one series may differ in their endings, such as .tif and .TIFF.
    for (const std::string& pattern : {own, own.substr(0, own.rfind('.')) + ".*"}) {
      Series matches = names_matching(pattern, names);
      if (role == Role::frames && !matches.empty()) matches = frames_among(std::move(matches));
      std::ranges::sort(matches);
      if (matches == sorted) return shell_quoted((folder / pattern).string());
    }
  }
  return shell_quoted((folder / "*").string()) + " after moving the other images away";
}

}  // namespace ctrecon
