#include "options/messages.hpp"

#include <atomic>

#include "base/printable.hpp"
#include "options/table.hpp"

namespace ctrecon {
namespace {

/// This is one setting for the process, because worker threads word messages too, and cannot know their caller.
std::atomic<bool> messages_use_keywords = false;

std::string as_flag(const Option& option, std::string_view value) {
  if (!option.words.empty()) value = option.words.front();
  value = value.substr(0, value.find('|'));
  return fmt::format("{}{}{}", option.flag, value.empty() ? "" : " ", value);
}

std::string as_keyword(const Option& option, std::string_view value) {
  if (option.is_boolean()) return fmt::format("{}={}", option.keyword, option.switched_value() ? "True" : "False");
  if (value.empty()) return std::string(option.keyword);
  if (const std::size_t bar = value.find('|'); bar != std::string_view::npos)
    return fmt::format("{}={}", option.keyword, value.substr(bar + 1));
  const bool is_text =
      std::holds_alternative<ChoiceField>(option.field) || std::holds_alternative<std::string*>(option.field);
  return fmt::format("{0}={1}{2}{1}", option.keyword, is_text ? "'" : "", value);
}

/// `mention` is the text between two backticks.
std::string name_for(std::string_view mention) {
  const std::string_view keyword = mention.substr(0, mention.find('='));
  const std::string_view value = mention.substr(std::min(keyword.size() + 1, mention.size()));
  const Option* const option = find_option(keyword);
  if (option == nullptr) return fmt::format("`{}`", mention);
  return messages_use_keywords ? as_keyword(*option, value) : as_flag(*option, value);
}

}  // namespace

void use_keywords_in_messages() { messages_use_keywords = true; }

std::string printable_message(std::string_view message) { return printable_error(message); }

std::string with_option_names(std::string_view text) {
  std::string result;
  while (true) {
    const std::size_t open = text.find('`');
    const std::size_t close = open == std::string_view::npos ? open : text.find('`', open + 1);
    if (close == std::string_view::npos) return result.append(text);
    result.append(text.substr(0, open)).append(name_for(text.substr(open + 1, close - open - 1)));
    text.remove_prefix(close + 1);
  }
}

}  // namespace ctrecon
