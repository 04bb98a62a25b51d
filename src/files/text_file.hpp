#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/number_text.hpp"
#include "base/trimmed.hpp"

namespace ctrecon {

/// As UTF-8, from UTF-8, from UTF-16 with its byte-order mark, or else from Latin-1. Throws InputError for what is
/// not text.
std::string decode_text(std::string_view bytes, const std::string& name);

/// The same for a file of at most 64 MiB.
std::string read_text_file(const std::filesystem::path& path);

/// Ended by LF, CRLF or CR. Throws InputError if there are over 2^22.
std::vector<std::string_view> lines_of(std::string_view text, const std::string& name);

/// The pieces between any of the separators, trimmed, without the empty ones.
std::vector<std::string_view> pieces_of(std::string_view text, std::string_view separators);

/// The runs of ASCII letters, in lower case.
std::vector<std::string> words_of(std::string_view text);

std::string lower_case(std::string_view text);
inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// The start of a file's text, fit to stand in a message.
std::string excerpt(std::string_view text);

/// The first few, between commas, and how many more there are.
std::string listed(const std::vector<std::string>& names);

}  // namespace ctrecon
