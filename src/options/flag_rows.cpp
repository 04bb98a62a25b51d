#include "options/flag_rows.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ctrecon/errors.hpp"
#include "options/parsers.hpp"

namespace ctrecon {

std::vector<std::string_view> FlagRows::words() const {
  std::vector<std::string_view> all;
  if (is_choice()) all = std::get<ChoiceField>(first().field).words;
  for (const Option& option : specials_) all.insert(all.end(), option.words.begin(), option.words.end());
  return all;
}

std::string FlagRows::value_name() const {
  std::vector<std::string_view> names = words();
  if (!is_choice() && !first().value_name.empty()) names.insert(names.begin(), first().value_name);
  return fmt::format("{}", fmt::join(names, "|"));
}

void FlagRows::set(const std::string& text) const {
  if (is_choice()) parse_choice(text, words());  // Its error lists the special words too.
  for (const Option& option : specials_) {
    if (std::ranges::count(option.words, text) > 0) return set_from_text(option, text);
  }
  if (!specials_.empty() && !is_choice()) return set_value_or_name_words(text);
  if (values_.size() == 1) return set_from_text(first(), text);
  const std::vector<std::string> fields = split_fields(text, values_.size(), /*one_for_all=*/true);
  for (std::size_t i = 0; i < fields.size(); ++i) set_from_text(values_[i], fields[i]);
}

void FlagRows::set_value_or_name_words(const std::string& text) const {
  try {
    set_from_text(first(), text);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}, or {}", error.what(), fmt::join(words(), " or ")));
  }
}

std::vector<FlagRows> rows_by_flag(const OptionList& options) {
  std::vector<FlagRows> flags;
  for (const Option& row : options) {
    if (flags.empty() || flags.back().first().flag != row.flag) flags.emplace_back();
    (row.words.empty() ? flags.back().values_ : flags.back().specials_).push_back(row);
  }
  return flags;
}

}  // namespace ctrecon
