#pragma once

#include <string>
#include <string_view>

namespace ctrecon {

/// Returns the text with each byte of its control characters written as \xNN, so that a file name can neither start
/// a new line nor send commands to a terminal. That includes U+0080 to U+009F, which some terminals obey too.
inline std::string printable(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  const auto starts_high_control = [&](std::size_t at) {
    return at + 1 < text.size() && text[at] == '\xc2' && (static_cast<unsigned char>(text[at + 1]) & 0xe0) == 0x80;
  };
  std::string shown;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto code = static_cast<unsigned char>(text[at]);
    if (code < ' ' || code == 0x7f || starts_high_control(at) || (at > 0 && starts_high_control(at - 1))) {
      shown += {'\\', 'x', kDigits[code / 16], kDigits[code % 16]};
    } else {
      shown += text[at];
    }
  }
  return shown;
}

/// Works like printable(), but keeps the line breaks of an error that lists its causes on indented lines.
inline std::string printable_error(std::string_view message) {
  std::string shown;
  for (std::size_t end = 0; (end = message.find("\n  ")) != std::string_view::npos; message.remove_prefix(end + 1))
    shown += printable(message.substr(0, end)) + '\n';
  return shown + printable(message);
}

/// Puts text in single quotes, so that a shell takes it as one word and expands nothing in it.
inline std::string shell_quoted(std::string_view text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? R"('"'"')" : std::string{letter};
  return word + "'";
}

}  // namespace ctrecon
