#pragma once

// Matches file names against a user's pattern, and finds the patterns that messages suggest. Nothing here touches
// a file.

#include <filesystem>

#include "formats/image_names.hpp"

namespace ctrecon {

/// Returns the names that match a pattern with *, ? and [...]. If none does, the brackets are taken literally.
std::vector<std::string> names_matching(const std::string& pattern, const std::vector<std::string>& names);

/// Removes the flats and darks, which a pattern such as *.tif matches too. `matches` must not be empty.
Series frames_among(std::vector<std::string> matches);

/// Returns one word for a shell that selects `wanted` from `names`, which lie in `folder`, as images of that role.
/// If no pattern separates them from the others, the word is followed by the advice to move those away.
std::string suggested_pattern(const std::filesystem::path& folder, const Series& wanted,
                              const std::vector<std::string>& names, Role role = Role::frames);

}  // namespace ctrecon
