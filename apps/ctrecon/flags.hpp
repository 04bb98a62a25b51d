#pragma once

// Makes the flags of a command. A flag refers to the field that it sets, so that field must outlive it.

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "command.hpp"
#include "options/table.hpp"

namespace ctrecon::cli {

/// Returns the flags of rows from the table of options. Rows that share a flag yield one.
std::vector<Flag> flags_of(const OptionList& options);
inline Flag flag_of(const Option& option) { return flags_of({option}).front(); }

/// Returns the flags of one group of rows, under a heading.
inline FlagGroup flag_group(std::string title, const OptionList& options, OptionGroup group) {
  return {std::move(title), flags_of(in_group(options, group))};
}

// These two are for arguments that belong to the command alone, and so have no row in the table.

inline Flag path_flag(std::string names, std::string value, std::string help, std::filesystem::path& target,
                      bool required = false) {
  return {std::move(names), std::move(value),
          std::move(help),  [&target](const std::string& text) { target = text; },
          required,         /*is_path=*/true};
}

template <class Target, class Value>
Flag switch_flag(std::string names, std::string help, Target& target, Value when_given) {
  return {std::move(names), "", std::move(help),
          [&target, when_given](const std::string&) { target = when_given; }};
}

}  // namespace ctrecon::cli
