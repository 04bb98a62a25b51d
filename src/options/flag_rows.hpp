#pragma once

#include <string>
#include <vector>

#include "options/option.hpp"

namespace ctrecon {

/// The rows of the table of options that share one flag.
class FlagRows {
 public:
  /// Returns the first row, which has the flag's name, its group and its help.
  const Option& first() const { return values_.front(); }
  /// Returns the rows that each take one of the values between the commas.
  const OptionList& values() const { return values_; }
  /// Returns the rows that are each set by a special word, such as "auto".
  const OptionList& specials() const { return specials_; }
  bool is_choice() const { return std::holds_alternative<ChoiceField>(first().field) && !first().parse; }
  /// Returns the words of a choice, followed by the special words.
  std::vector<std::string_view> words() const;
  /// Returns what the help calls the value. It is empty for a switch.
  std::string value_name() const;

  /// Sets the fields from the flag's text. Throws InputError with the cause, which does not name the flag.
  void set(const std::string& text) const;

 private:
  friend std::vector<FlagRows> rows_by_flag(const OptionList& options);

  void set_value_or_name_words(const std::string& text) const;

  OptionList values_;
  OptionList specials_;
};

/// Returns one entry for each flag, in the table's order.
std::vector<FlagRows> rows_by_flag(const OptionList& options);

}  // namespace ctrecon
