#pragma once

// Interprets the names of image files: their series, their order and their role. Nothing here touches a file.

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ctrecon {

enum class Role { frames, flats, darks };

constexpr const char* name_of(Role role) {
  switch (role) {
    case Role::frames: return "frames";
    case Role::flats: return "flats";
    case Role::darks: return "darks";
  }
  __builtin_unreachable();
}

/// File names that differ only in their numbers, in natural order.
using Series = std::vector<std::string>;

/// Returns each run of digits in a name.
std::vector<std::string_view> numbers_in(std::string_view name);

/// Replaces each number in a name by replace(number, position), where the position counts the numbers from 0.
using NumberReplacer = std::function<std::string(std::string_view, std::size_t)>;
std::string with_numbers_replaced(std::string_view name, const NumberReplacer& replace);

/// Returns true if the name ends in .tif, .tiff or .png, in upper or lower case, and is not hidden.
bool is_image_name(std::string_view name);

/// Returns a key that is equal for all names of one series.
std::string series_key(std::string_view name);

/// Sorts names with their numbers compared by value, so that 9 comes before 10.
void sort_naturally(std::vector<std::string>& names);

/// Groups names into series, and returns the longest series first.
std::vector<Series> series_among(std::vector<std::string> names);

/// Returns a name for the series, such as "scan_*.tif". For one that users can type, see suggested_pattern().
std::string pattern_of(const Series& series);

/// Guesses a file's role from words such as "flat" or "dark" in its name. Words that also occur in `neutral`,
/// usually the name of the scan, are ignored.
Role role_of(std::string_view name, std::string_view neutral = {});

/// Returns the words that occur in every series. They are taken to be the object's name, and so suggest no role.
std::string shared_words(const std::vector<Series>& all);

/// Returns the words of a name, except for those in `neutral` and for generic ones such as "image" or "after".
std::vector<std::string> distinctive_words(std::string_view name, std::string_view neutral);

/// Returns true if each of the name's distinctive words names a role. That holds for "flat_before", but not for
/// "flat_corrected".
bool names_only_a_role(std::string_view name, std::string_view neutral);

/// Returns true if the name has a word such as "after", "post" or "end".
bool is_from_after_the_scan(std::string_view name);

/// The signs of missing frames in a series. Each is a sentence for a message, or empty.
struct Numbering {
  std::string gap{};
  std::string late_start{};
};

/// Sorts a series by the number in its names that counts the frames. Returns nothing if no number is different in
/// every name, and throws InputError if more frames are missing than present. `neighbours` are the names of other
/// images that may share the count.
std::optional<Numbering> sort_by_counter(Series& series, const std::string& folder,
                                         const std::vector<std::string>& neighbours);

/// Returns the names that differ from the first in only one number, which counts them. They may be none.
Series first_scan_among(const Series& series);

}  // namespace ctrecon
