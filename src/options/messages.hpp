#pragma once

// Messages take the names of options from the table, so that users are told the name that they can type.

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace ctrecon {

/// The start of the notice that there is no usable GPU. The command and Python show that notice only once.
inline constexpr std::string_view kUsingTheCpu = "using the CPU";

/// Replaces each keyword between backticks by the option's flag or, in a Python process, by the keyword itself. The
/// text must be the library's own and never a user's.
///
///     Text                      Command               Python
///     `source_to_axis`          --sod                 source_to_axis
///     `overwrite`               --overwrite           overwrite=True
///     `beam=parallel`           --beam parallel       beam='parallel'
///     `views=:90|slice(90)`     --views :90           views=slice(90)
std::string with_option_names(std::string_view text);

/// Works as fmt::format does, after with_option_names() has been applied to the format. The arguments, which may be
/// a user's text, are left as they are.
template <class... Arguments>
std::string format_message(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  const fmt::string_view text = format;
  return fmt::vformat(with_option_names({text.data(), text.size()}), fmt::make_format_args(arguments...));
}

/// Returns the name of one option, as with_option_names() would give it.
inline std::string option_name(std::string_view keyword) { return with_option_names(fmt::format("`{}`", keyword)); }

}  // namespace ctrecon
