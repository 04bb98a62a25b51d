#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ctrecon::cli {

/// Returns the names that match a pattern with *, ? and [], sorted by their bytes. A relative pattern and its
/// matches are relative to `folder`.
std::vector<std::string> matches_of(const std::string& pattern, const std::filesystem::path& folder);

/// Replaces {name}, {stem}, {dir} and {parent} by parts of `input`, which is relative to `folder`, and {{ and }} by
/// braces. Throws InputError for any other brace.
std::string filled_in(const std::string& pattern, const std::filesystem::path& input,
                      const std::filesystem::path& folder);

/// Returns a canonical path, which is equal for all spellings of one file's name. The file need not exist.
std::filesystem::path canonical_path(const std::filesystem::path& path);

}  // namespace ctrecon::cli
