#include "files/text_file.hpp"

#include <fmt/format.h>
#include <wx/convauto.h>
#include <wx/string.h>

#include <algorithm>
#include <span>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "files/posix_file.hpp"

namespace ctrecon {

std::string decode_text(std::string_view bytes, const std::string& name) {
  std::string text = wxString(bytes.data(), wxConvAuto(), bytes.size()).utf8_string();
  // wxString is empty after a failed conversion, but also for an empty file, which may hold a byte-order mark.
  constexpr std::size_t kLongestEmptyFile = 3;
  if ((text.empty() && bytes.size() > kLongestEmptyFile) || text.find('\0') != std::string::npos) {
    throw InputError(fmt::format("{} is not text, or is damaged; save it as plain text in UTF-8", name));
  }
  return text;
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
  // Move the cut back over UTF-8 continuation bytes, so that no character is split.
  while (end > 0 && end < text.size() && (text[end] & 0xc0) == 0x80) --end;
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
