#include "viewer/fdk_arguments.hpp"

#include <fmt/format.h>

#include "options/option_values.hpp"
#include "options/parsers.hpp"

namespace ctrecon::viewer {
namespace {

/// Returns a stored value as its flag would be typed. A list has commas between its items.
std::string flag_text_of(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number()) return fmt::format("{}", value.get<double>());
  if (!value.is_array()) return "";
  std::vector<std::string> items(value.size());
  std::ranges::transform(value, items.begin(), flag_text_of);
  return fmt::format("{}", fmt::join(items, ","));
}

std::optional<std::string> text_of_flag(const FlagRows& flag, const FlagRows& at_default, bool with_default) {
  for (std::size_t i = 0; i < flag.specials().size(); ++i) {
    const Option& row = flag.specials()[i];
    if (const OptionValue own = values_of({row}, {at_default.specials()[i]}).front(); own.is_set)
      return std::string(own.value == true ? row.words.front() : row.words.back());
  }
  Json values = Json::array();
  bool is_set = false;
  for (std::size_t i = 0; i < flag.values().size(); ++i) {
    const OptionValue own = values_of({flag.values()[i]}, {at_default.values()[i]}).front();
    values.push_back(own.value);
    is_set = is_set || own.is_set;
  }
  if (is_set || (with_default && !values.front().is_null() && !values.front().is_boolean()))
    return flag_text_of(values);
  return std::nullopt;
}

const char* name_of_group(OptionGroup group) {
  switch (group) {
    case OptionGroup::geometry: return "geometry";
    case OptionGroup::movement: return "movement";
    case OptionGroup::frames: return "frames";
    case OptionGroup::normalization: return "normalization";
    case OptionGroup::corrections: return "corrections";
    case OptionGroup::volume: return "volume";
    case OptionGroup::method: return "method";
    case OptionGroup::devices: return "devices";
    case OptionGroup::volume_file: return "volume_file";
    // The page has no controls for these groups.
    case OptionGroup::files:
    case OptionGroup::output:
    case OptionGroup::resuming:
    case OptionGroup::plan: break;
  }
  return nullptr;
}

Json describe_control(const FlagRows& flag) {
  const Option& row = flag.first();
  const char* kind = "text";
  std::vector<std::string> words;
  for (const std::string_view word : flag.words()) words.emplace_back(word);
  if (flag.value_name().empty()) {
    kind = "switch";
  } else if (flag.is_choice()) {
    kind = "choice";
  } else if (row.is_boolean()) {
    // Such a flag parses its words itself, and lists them as the name of its value.
    kind = "choice";
    words = split(std::string(row.value_name), '|');
  } else if (flag.values().size() == 1 && (row.holds<double>() || row.holds<Index>())) {
    kind = row.holds<double>() ? "number" : "whole";
  }
  return {{"flag", row.flag}, {"group", name_of_group(row.group)},
          {"help", row.help}, {"value_name", row.value_name},
          {"kind", kind},     {"words", words}};
}

}  // namespace

std::vector<FlagRows> FdkArguments::flags() {
  OptionList rows = options_of(scan);
  for (const OptionList& more : {options_of(volume), options_of(method), options_of(output)})
    rows.insert(rows.end(), more.begin(), more.end());
  return rows_by_flag(rows);
}

FlagTexts FdkArguments::texts(bool with_defaults) const {
  FdkArguments own = *this;
  FdkArguments defaults;
  const std::vector<FlagRows> flags = own.flags();
  const std::vector<FlagRows> default_flags = defaults.flags();
  FlagTexts texts;
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (const std::optional<std::string> text = text_of_flag(flags[i], default_flags[i], with_defaults))
      texts.emplace(flags[i].first().flag, *text);
  }
  return texts;
}

bool page_may_change(const FlagRows& flag) {
  const Option& row = flag.first();
  return name_of_group(row.group) != nullptr && !row.is_path() && row.effect != Effect::none;
}

Json describe_controls() {
  FdkArguments arguments;
  Json controls = Json::array();
  for (const FlagRows& flag : arguments.flags()) {
    if (page_may_change(flag)) controls.push_back(describe_control(flag));
  }
  return controls;
}

FlagTexts texts_in_record(const Json& record) {
  FdkArguments arguments;
  FlagTexts texts;
  for (const FlagRows& flag : rows_by_flag(options_of(arguments.scan))) {
    Json values = Json::array();
    for (const Option& row : flag.values()) {
      if (const Json value = record.value(std::string(row.keyword), Json()); !value.is_null())
        values.push_back(value);
    }
    if (!values.empty() && page_may_change(flag) && !flag.first().is_boolean())
      texts.emplace(flag.first().flag, flag_text_of(values));
  }
  return texts;
}

}  // namespace ctrecon::viewer
