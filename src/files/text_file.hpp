#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/number_text.hpp"
#include "base/trimmed.hpp"

namespace ctrecon {

/// Returns the bytes of a file as UTF-8. They may be UTF-8, Latin-1, or UTF-16 or UTF-32 with a byte-order mark.
/// Throws InputError, which names the file as `name`, if they contain a NUL or contradict their byte-order mark.
std::string decode_text(std::string_view bytes, const std::string& name);

/// Reads a file of at most 64 MiB, and decodes it with decode_text().
std::string read_text_file(const std::filesystem::path& path);

/// Splits text into lines at LF, CRLF or CR. Throws InputError if there are more than 2^22 lines.
std::vector<std::string_view> lines_of(std::string_view text, const std::string& name);

/// Splits text at any of the separators, trims the pieces, and drops the empty ones.
std::vector<std::string_view> pieces_of(std::string_view text, std::string_view separators);

/// Returns each run of ASCII letters in the text, in lower case.
std::vector<std::string> words_of(std::string_view text);

std::string lower_case(std::string_view text);
inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// Shortens text from a file to at most 60 bytes on one line, for quoting in a message.
std::string excerpt(std::string_view text);

/// Joins the first 12 names with commas, and says how many more there are.
std::string listed(const std::vector<std::string>& names);

}  // namespace ctrecon
