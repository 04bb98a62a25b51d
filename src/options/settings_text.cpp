#include "options/settings_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/json.hpp"
#include "base/number_text.hpp"
#include "ctrecon/errors.hpp"
#include "options/table.hpp"

namespace ctrecon {
namespace {

bool takes_a_real_number(const std::string& flag) {
  const auto has_real_row = [&](auto options) {
    return std::ranges::any_of(options_of(options),
                               [&](const Option& row) { return row.flag == flag && row.holds<double>(); });
  };
  return has_real_row(ScanOptions()) || has_real_row(FdkOptions()) || has_real_row(IterateOptions());
}

/// Returns whether a text keeps its meaning without quotes. The reader spells each number anew, so 1.50 comes back
/// as 1.5. That does not change a length, but it would change the name of a file.
bool may_stand_bare(const std::string& flag, const std::string& text) {
  constexpr double kLargestExactWhole = 9e15;
  const std::optional<double> number = to_number(text);
  // Every number of JSON is a number of TOML too, which ".5" and "007" are not.
  if (!number || std::abs(*number) > kLargestExactWhole || !Json::accept(text) || text == "-0") return false;
  return text == fmt::format("{}", *number) || takes_a_real_number(flag);
}

std::string toml_string(const std::string& flag, const std::string& text) {
  // The reader refuses a line with over 200 dots, so a text with many has them escaped.
  const bool escapes_dots = std::ranges::count(text, '.') > 100;
  const std::string json = json_text(text);
  if (Json::parse(json) != text || text.find('\0') != std::string::npos) {
    throw InputError(fmt::format(
        "the value of {} is not text in UTF-8, so a settings file cannot hold it; rename the file that it names",
        flag));
  }
  std::string escaped;
  for (const char letter : json) {
    if (letter == '\x7f' || (letter == '.' && escapes_dots)) {
      escaped += fmt::format("\\u{:04X}", static_cast<int>(letter));
    } else {
      escaped += letter;
    }
  }
  return escaped;
}

}  // namespace

std::string settings_text(const std::vector<FlagValue>& flags) {
  std::string lines;
  for (auto given = flags.begin(); given != flags.end(); ++given) {
    const auto& [flag, text] = *given;
    if (std::ranges::count(given + 1, flags.end(), flag, &FlagValue::flag) > 0) continue;
    std::string value = "true";
    if (text) value = may_stand_bare(flag, *text) ? *text : toml_string(flag, *text);
    lines += fmt::format("{} = {}\n", flag.substr(std::min(flag.find_first_not_of('-'), flag.size())), value);
  }
  return lines;
}

}  // namespace ctrecon
