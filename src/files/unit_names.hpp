#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ctrecon {

enum class Quantity { length, angle, pixel_index };

/// In lower case, without spaces.
std::string plain_word(std::string_view text);

/// "mm", "degrees" or "pixels".
const char* standard_units(Quantity quantity);

/// How many standard units one of `units` is, if they are known.
std::optional<double> find_units(std::string_view units, Quantity quantity);

/// The word for them, if the text names exactly one unit of the quantity. Else empty.
std::string units_in(std::string_view text, Quantity quantity);

/// As find_units, and 1 if they are empty.
/// Throws InputError, naming `owner`, for units that are unknown or of another quantity.
double units_factor(std::string_view units, Quantity quantity, const std::string& owner);

}  // namespace ctrecon
