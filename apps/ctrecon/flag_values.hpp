#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "command.hpp"
#include "ctrecon/array.hpp"

namespace ctrecon::cli {

// Each parser throws InputError unless the whole text is what it asks for.

/// A finite number.
double parse_number(const std::string& text);
/// A whole number of `least` or more.
Index parse_whole(const std::string& text, Index least = 1);
/// A:B, where either may be left out.
IndexRange parse_range(const std::string& text);
std::vector<std::string> split(const std::string& text, char separator);
/// The `count` fields between commas. With `one_for_all`, a single field stands for all of them.
std::vector<std::string> split_fields(const std::string& text, std::size_t count, bool one_for_all);
/// The position of `text` among `names`.
std::size_t parse_choice(const std::string& text, const std::vector<std::string>& names);

// Each of these flags refers to `target`, which must outlive it.

template <class Target>
Flag number_flag(std::string names, std::string value, std::string help, Target& target) {
  return {std::move(names), std::move(value), std::move(help),
          [&target](const std::string& text) { target = parse_number(text); }};
}

template <class Target>
Flag text_flag(std::string names, std::string value, std::string help, Target& target, bool required = false) {
  return {std::move(names), std::move(value),
          std::move(help),  [&target](const std::string& text) { target = text; },
          required,         std::is_same_v<Target, std::filesystem::path>};
}

template <class Target, class Value>
Flag switch_flag(std::string names, std::string help, Target& target, Value when_given) {
  return {std::move(names), "", std::move(help),
          [&target, when_given](const std::string&) { target = when_given; }};
}

template <class Value, class Target>
Flag choice_flag(std::string names, std::string help, Target& target,
                 const std::vector<std::pair<std::string, Value>>& choices) {
  std::vector<std::string> words;
  std::string listed;
  for (const auto& choice : choices) {
    listed += (words.empty() ? "" : "|") + choice.first;
    words.push_back(choice.first);
  }
  return {std::move(names), listed, std::move(help), [&target, words, choices](const std::string& text) {
            target = choices[parse_choice(text, words)].second;
          }};
}

}  // namespace ctrecon::cli
