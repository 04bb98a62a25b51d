#pragma once

// What the names of image files say. Nothing in here touches a file.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ctrecon {

enum class Role { frames, flats, darks };

/// Names that differ only in their numbers, in natural order.
using Series = std::vector<std::string>;

/// It ends in .tif, .tiff or .png in any case, and is not hidden.
bool is_image_name(std::string_view name);

/// Equal for the names of one series.
std::string series_key(std::string_view name);

/// By the value of each number, so that 9 comes before 10.
void sort_naturally(std::vector<std::string>& names);

/// The longest first.
std::vector<Series> series_among(std::vector<std::string> names);

/// Such as "scan_*.tif".
std::string pattern_of(const Series& series);

/// By words such as "flat" or "dark", other than those that also stand in `neutral`.
Role role_of(std::string_view name, std::string_view neutral = {});

/// Those that are not in `neutral`, and not such as "image" or "after".
std::vector<std::string> telling_words(std::string_view name, std::string_view neutral);

/// All of those words are a role's.
bool names_only_a_role(std::string_view name, std::string_view neutral);

/// It has a word such as "after".
bool is_from_after_the_scan(std::string_view name);

/// Sorts frames by the number that counts them. If one is missing, it returns a sentence that names it. Throws
/// InputError if no number tells them all apart, or if most are missing.
std::optional<std::string> sort_by_counter(Series& series, const std::string& folder);

}  // namespace ctrecon
