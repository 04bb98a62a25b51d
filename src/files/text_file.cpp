#include "files/text_file.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "files/posix_file.hpp"

namespace ctrecon {
namespace {

/// Nothing if the bytes are not in that encoding.
std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding) {
  std::string text(2 * bytes.size(), '\0');
  const iconv_t converter = ::iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  char* from = const_cast<char*>(bytes.data());
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  if (unread > 0) ::iconv(converter, &from, &unread, &to, &room);
  ::iconv_close(converter);
  text.resize(text.size() - room);
  return unread == 0 ? std::optional(std::move(text)) : std::nullopt;
}

}  // namespace

std::string decode_text(std::string_view bytes, const std::string& name) {
  const bool is_utf16 = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  std::optional<std::string> text = to_utf8(bytes, is_utf16 ? "UTF-16" : "UTF-8");
  if (!text && !is_utf16) text = to_utf8(bytes, "ISO-8859-1");
  if (!text || text->find('\0') != std::string::npos) {
    throw InputError(fmt::format("{} is not text, or is damaged; save it as plain text in UTF-8", name));
  }
  return *std::move(text);
}

std::string read_text_file(const std::filesystem::path& path) {
  constexpr Index kMostBytes = 64 * kMiB;
  const PosixFile file = open_input(path);
  const Index size = file.size();
  if (size > kMostBytes) {
    throw InputError(fmt::format("{} has {}, but a text file may have at most {}; check that it is the right file",
                                 path.string(), format_bytes(size), format_bytes(kMostBytes)));
  }
  std::string bytes(size, '\0');
  file.read(0, size, bytes.data());
  return decode_text(bytes, path.string());
}

std::vector<std::string_view> lines_of(std::string_view text, const std::string& name) {
  constexpr std::size_t kMostLines = std::size_t{1} << 22;
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    if (lines.size() == kMostLines) {
      throw InputError(fmt::format("{} has over {} lines; check that it is the right file", name, kMostLines));
    }
    lines.push_back(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(lines.back().size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  }
  return lines;
}

std::vector<std::string_view> pieces_of(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::string_view piece = text.substr(0, text.find_first_of(separators));
    if (!trimmed(piece).empty()) pieces.push_back(trimmed(piece));
    text.remove_prefix(std::min(piece.size() + 1, text.size()));
  }
  return pieces;
}

std::vector<std::string> words_of(std::string_view text) {
  std::string letters = lower_case(text);
  std::ranges::replace_if(
      letters, [](char letter) { return letter < 'a' || letter > 'z'; }, ' ');
  const std::vector<std::string_view> words = pieces_of(letters, " ");
  return {words.begin(), words.end()};
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + 32) : letter;
  return lower;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kMostBytes = 60;
  text = trimmed(text);
  std::size_t end = std::min(text.size(), kMostBytes);
  while (end > 0 && end < text.size() && (text[end] & 0xc0) == 0x80) --end;  // not within a letter
  std::string start(text.substr(0, end));
  std::ranges::replace_if(
      start, [](unsigned char letter) { return letter < ' '; }, ' ');
  return end < text.size() ? start + "..." : start;
}

std::string listed(const std::vector<std::string>& names) {
  const std::size_t shown = std::min<std::size_t>(names.size(), 12);
  return fmt::format("{}{}", fmt::join(std::span(names).first(shown), ", "),
                     shown < names.size() ? fmt::format(" and {} more", names.size() - shown) : "");
}

}  // namespace ctrecon
