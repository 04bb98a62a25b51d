#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ctrecon {

enum class Quantity { length, angle, pixel_index };

/// Returns the text in lower case and without white space, for comparing names.
std::string plain_word(std::string_view text);

/// Returns the units that the library uses for a quantity: "mm", "degrees" or "pixels".
const char* standard_units(Quantity quantity);

/// Returns the factor that converts `units` to standard units, or nothing if `units` is not a known unit of the
/// quantity.
std::optional<double> find_units(std::string_view units, Quantity quantity);

/// Searches text, such as a table's header, for a unit of the quantity, and returns the word that names it. Returns
/// an empty string if the text names no unit, or several different ones.
std::string units_in(std::string_view text, Quantity quantity);

/// Returns the factor that converts `units` to standard units, which is 1 if `units` is empty. Throws InputError,
/// naming `owner`, if the units are unknown or belong to another quantity.
double units_factor(std::string_view units, Quantity quantity, const std::string& owner);

/// Returns true if the text has a word for an angle, as "Angle(deg)" and "theta" do.
bool names_an_angle(std::string_view text);

}  // namespace ctrecon
