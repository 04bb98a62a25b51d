#include "viewer/settings.hpp"

#include <fmt/format.h>

#include "base/printable.hpp"
#include "ctrecon/errors.hpp"

namespace ctrecon::viewer {
namespace {

const FlagRows& flag_named(const std::vector<FlagRows>& flags, const std::string& name) {
  const auto found = std::ranges::find(flags, name, [](const FlagRows& flag) { return flag.first().flag; });
  if (found == flags.end()) throw InputError(fmt::format("there is no flag {}; see 'ctrecon fdk --help'", name));
  return *found;
}

/// Returns a text as one word of a shell's command.
std::string shell_word(const std::string& text) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:@_";
  if (!text.empty() && text.find_first_not_of(kPlain) == std::string::npos) return text;
  if (printable(text) == text && json_string(text) == text) return shell_quoted(text);
  // Control characters, and bytes that are not UTF-8, would not survive the page and the clipboard.
  std::string word = "$'";
  for (const char letter : text) {
    const bool is_plain = kPlain.find(letter) != std::string_view::npos;
    word += is_plain ? std::string(1, letter) : fmt::format("\\x{:02x}", static_cast<unsigned char>(letter));
  }
  return word + "'";
}

/// A name that starts with a dash would pass for a flag.
std::string shell_path(const std::filesystem::path& path) {
  return shell_word((path.string().starts_with('-') ? "./" : "") + path.string());
}

}  // namespace

Settings::Settings(const Setup& setup) : inputs_(setup.inputs), output_(setup.output) {
  FdkArguments unused;
  const std::vector<FlagRows> flags = unused.flags();
  for (const auto& [name, text] : setup.flags) set(flag_named(flags, name), text.value_or(""));
}

void Settings::set(const FlagRows& flag, const std::optional<std::string>& text) {
  const std::string name(flag.first().flag);
  const auto found = std::ranges::find(flags_, name, &FlagValue::flag);
  if (!text) {
    if (found != flags_.end()) flags_.erase(found);
    return;
  }
  FlagValue value{name, text};
  if (flag.value_name().empty()) value.text.reset();
  if (found != flags_.end()) {
    *found = std::move(value);
  } else {
    flags_.push_back(std::move(value));
  }
}

FdkArguments Settings::arguments() const {
  FdkArguments arguments{.output = {.path = named_output()}};
  arguments.scan.stacked_scans.assign(inputs_.begin() + 1, inputs_.end());
  const std::vector<FlagRows> flags = arguments.flags();
  for (const auto& [name, text] : flags_) {
    try {
      flag_named(flags, name).set(text.value_or(""));
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", name, error.what()));
    }
  }
  arguments.scan.host_memory = arguments.method.host_memory;
  return arguments;
}

void Settings::change(const Json& changes) {
  if (!changes.is_object()) throw InputError(R"(the body must be such as {"changes": {"--roll": "0.3"}})");
  FdkArguments unused;
  const std::vector<FlagRows> flags = unused.flags();
  for (const auto& [name, text] : changes.items()) {
    const FlagRows& flag = flag_named(flags, name);
    if (!page_may_change(flag))
      throw InputError(fmt::format("the page cannot change {}; start 'ctrecon view' again with that flag", name));
    if (!text.is_string() && !text.is_null())
      throw InputError(fmt::format("the value of {} must be a text, or null to remove the flag", name));
    estimated_.erase(name);
    set(flag, text.is_null() ? std::nullopt : std::optional(text.get<std::string>()));
  }
  for (const auto& [name, text] : changes.items()) {
    if (name == "--auto" ? !text.is_null() : text == "auto") forget_estimates_for(flag_named(flags, name), flags);
  }
}

void Settings::forget_estimates_for(const FlagRows& request, const std::vector<FlagRows>& flags) {
  const auto is_estimated_again = [&](const Option& row) {
    if (request.first().flag == "--auto") return row.group != OptionGroup::volume;
    // The calibration of the axis also settles the direction of rotation.
    if (row.flag == "--reverse-angles") return request.first().group == OptionGroup::geometry;
    return row.group == request.first().group && row.group != OptionGroup::corrections;
  };
  for (const FlagRows& flag : flags) {
    if (is_estimated_again(flag.first()) && estimated_.erase(std::string(flag.first().flag)) > 0)
      set(flag, std::nullopt);
  }
}

void Settings::adopt(const FdkArguments& resolved) {
  const auto text_in = [](const FlagTexts& texts, const FlagRows& flag) {
    const auto found = texts.find(std::string(flag.first().flag));
    return found != texts.end() ? std::optional(found->second) : std::nullopt;
  };
  FdkArguments given = arguments();
  const FlagTexts before = given.texts();
  const FlagTexts after = resolved.texts();
  for (const FlagRows& flag : given.flags()) {
    if (text_in(before, flag) == text_in(after, flag)) continue;
    set(flag, text_in(after, flag));
    estimated_.emplace(flag.first().flag);
  }
}

FlagTexts Settings::texts() const {
  FlagTexts texts;
  for (const auto& [name, text] : flags_) texts.emplace(name, text.value_or(""));
  return texts;
}

std::string Settings::command_line() const {
  std::string command = "ctrecon fdk";
  for (const std::filesystem::path& input : inputs_) command += " " + shell_path(input);
  command += " -o " + shell_path(named_output());
  for (const auto& [name, text] : flags_) {
    command += " " + name;
    // A value that starts with a dash would pass for a flag if it stood alone.
    if (text) command += (text->starts_with('-') ? "=" : " ") + shell_word(*text);
  }
  return command;
}

std::string Settings::settings_file() const {
  FdkArguments unused;
  const std::vector<FlagRows> flags = unused.flags();
  std::vector<FlagValue> saved;
  for (const auto& [name, text] : flags_) {
    const Option& row = flag_named(flags, name).first();
    if (row.effect == Effect::none) continue;
    saved.push_back({name, row.is_path() && text != "" ? std::filesystem::absolute(text.value()).string() : text});
  }
  return "# From ctrecon view, for --settings.\n" + settings_text(saved);
}

}  // namespace ctrecon::viewer
