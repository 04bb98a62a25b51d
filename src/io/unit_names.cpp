#include "io/unit_names.hpp"

#include <fmt/core.h>

#include <cctype>
#include <vector>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"

namespace ctrecon {
namespace {

struct Unit {
  Quantity quantity;
  double factor;
  std::vector<std::string_view> spellings;  ///< singular; the first is the one to suggest
};

const std::vector<Unit>& known_units() {
  static const std::vector<Unit> units = {
      {Quantity::length, 1e3, {"m", "meter", "metre"}},
      {Quantity::length, 10, {"cm", "centimeter", "centimetre"}},
      {Quantity::length, 1, {"mm", "millimeter", "millimetre"}},
      // The micro sign in UTF-8 and in Latin-1, and the Greek letter.
      {Quantity::length, 1e-3, {"um", "micron", "micrometer", "micrometre", "\xc2\xb5m", "\xb5m", "\xce\xbcm"}},
      {Quantity::length, 1e-6, {"nm", "nanometer", "nanometre"}},
      {Quantity::angle, 1, {"deg", "degree", "\xc2\xb0", "\xb0"}},
      {Quantity::angle, degrees(1), {"rad", "radian"}},
      {Quantity::angle, degrees(1e-3), {"mrad", "milliradian"}},
      {Quantity::pixel_index, 1, {"pixel", "px", "pix"}},
  };
  return units;
}

}  // namespace

std::string plain_word(std::string_view text) {
  std::string word;
  for (const unsigned char letter : text) {
    if (letter > ' ') word += static_cast<char>(letter < 0x80 ? std::tolower(letter) : letter);
  }
  return word;
}

const char* standard_units(Quantity quantity) {
  if (quantity == Quantity::length) return "mm";
  return quantity == Quantity::angle ? "degrees" : "pixels";
}

double units_factor(std::string_view units, Quantity quantity, const std::string& owner) {
  std::string word = plain_word(units);
  if (word.empty()) return 1;
  // Shorter words that end in s are times, such as "ms" and "mms".
  if (word.size() > 3 && word.ends_with('s')) word.pop_back();
  std::string choices;
  for (const Unit& unit : known_units()) {
    if (unit.quantity != quantity) continue;
    for (const std::string_view spelling : unit.spellings) {
      if (word == spelling) return unit.factor;
    }
    choices += fmt::format("{}{}", choices.empty() ? "" : ", ", unit.spellings.front());
  }
  throw InputError(fmt::format("{} has the units '{}', but the known ones are: {}", owner, units, choices));
}

}  // namespace ctrecon
