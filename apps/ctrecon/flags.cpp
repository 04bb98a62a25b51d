#include "flags.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ctrecon/errors.hpp"
#include "options/parsers.hpp"

namespace ctrecon::cli {
namespace {

/// The rows that share one flag. The first row has the help.
class FlagRows {
 public:
  void add(const Option& option) { (option.words.empty() ? values_ : specials_).push_back(option); }

  std::string value_name() const {
    std::vector<std::string_view> names = words();
    if (!is_choice() && !first().value_name.empty()) names.insert(names.begin(), first().value_name);
    return fmt::format("{}", fmt::join(names, "|"));
  }

  void set(const std::string& text) const {
    if (is_choice()) parse_choice(text, words());  // Its error lists the special words too.
    for (const Option& option : specials_) {
      if (std::ranges::count(option.words, text) > 0) return set_from_text(option, text);
    }
    if (!specials_.empty() && !is_choice()) return set_value_or_name_words(text);
    if (values_.size() == 1) return set_from_text(first(), text);
    const std::vector<std::string> fields = split_fields(text, values_.size(), /*one_for_all=*/true);
    for (std::size_t i = 0; i < fields.size(); ++i) set_from_text(values_[i], fields[i]);
  }

 private:
  const Option& first() const { return values_.front(); }
  bool is_choice() const { return std::holds_alternative<ChoiceField>(first().field) && !first().parse; }

  void set_value_or_name_words(const std::string& text) const {
    try {
      set_from_text(first(), text);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}, or {}", error.what(), fmt::join(words(), " or ")));
    }
  }

  std::vector<std::string_view> words() const {
    std::vector<std::string_view> all;
    if (is_choice()) all = std::get<ChoiceField>(first().field).words;
    for (const Option& option : specials_) all.insert(all.end(), option.words.begin(), option.words.end());
    return all;
  }

  OptionList values_;    ///< Each takes one of the values between the commas.
  OptionList specials_;  ///< Each is set by a special word, such as "auto".
};

}  // namespace

std::vector<Flag> flags_of(const OptionList& options) {
  std::vector<Flag> flags;
  for (auto row = options.begin(); row != options.end();) {
    const Option& first = *row;
    FlagRows rows;
    for (; row != options.end() && row->flag == first.flag; ++row) rows.add(*row);
    flags.push_back({.names = std::string(first.flag),
                     .value = rows.value_name(),
                     .help = std::string(first.help),
                     .set = [rows](const std::string& text) { rows.set(text); },
                     .is_path = first.is_path()});
  }
  return flags;
}

}  // namespace ctrecon::cli
