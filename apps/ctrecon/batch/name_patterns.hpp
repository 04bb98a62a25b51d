#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ctrecon::cli {

/// What a pattern with *, ? and [] matches, from `folder` on, in the order of their bytes.
std::vector<std::string> matches_of(const std::string& pattern, const std::filesystem::path& folder);

/// Replaces {name}, {stem}, {dir} and {parent} by parts of `input`, which is relative to `folder`, and {{ and }} by
/// braces. Throws InputError for any other brace.
std::string filled_in(const std::string& pattern, const std::filesystem::path& input,
                      const std::filesystem::path& folder);

/// The same for all names of one place, whether or not it exists.
std::filesystem::path one_name_for(const std::filesystem::path& path);

}  // namespace ctrecon::cli
