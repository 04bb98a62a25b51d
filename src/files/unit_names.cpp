#include "files/unit_names.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <vector>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "files/text_file.hpp"

namespace ctrecon {
namespace {

struct Unit {
  Quantity quantity;
  double factor;
  std::vector<std::string_view> spellings;  ///< in the singular; messages suggest the first
};

const std::vector<Unit>& known_units() {
  static const std::vector<Unit> units = {
      {Quantity::length, 1e3, {"m", "meter", "metre"}},
      {Quantity::length, 10, {"cm", "centimeter", "centimetre"}},
      {Quantity::length, 1, {"mm", "millimeter", "millimetre"}},
      // The last three spellings use the micro sign in UTF-8, the micro sign in Latin-1, and the Greek letter mu.
      {Quantity::length,
       1e-3,
       {"um", "micron", "micrometer", "micrometre", "mum", "\xc2\xb5m", "\xb5m", "\xce\xbcm"}},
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
  switch (quantity) {
    case Quantity::length: return "mm";
    case Quantity::angle: return "degrees";
    case Quantity::pixel_index: return "pixels";
  }
  __builtin_unreachable();
}

std::optional<double> find_units(std::string_view units, Quantity quantity) {
  std::string word = plain_word(units);
  std::erase_if(word, [](char letter) { return std::string_view("[]().").find(letter) != std::string_view::npos; });
  // Drop a plural s. Shorter words keep their s, because they may be units of time, such as "ms".
  if (word.size() > 3 && word.ends_with('s')) word.pop_back();
  for (const Unit& unit : known_units()) {
    if (unit.quantity == quantity && std::ranges::count(unit.spellings, word) > 0) return unit.factor;
  }
  return std::nullopt;
}

std::string units_in(std::string_view text, Quantity quantity) {
  std::set<double> factors;
  std::string units;
  for (const std::string_view word : pieces_of(text, " \t,;:=|_/#()[]\"'")) {
    if (const std::optional<double> factor = find_units(word, quantity)) {
      factors.insert(*factor);
      units = word;
    }
  }
  return factors.size() == 1 ? units : "";
}

bool names_an_angle(std::string_view text) {
  return std::ranges::any_of(words_of(text), [](const std::string& word) {
    return word.find("angle") != std::string::npos || word.find("winkel") != std::string::npos ||
           word.starts_with("rot") || word.starts_with("deg") || word == "theta" || word == "omega" ||
           word == "phi";
  });
}

double units_factor(std::string_view units, Quantity quantity, const std::string& owner) {
  if (plain_word(units).empty()) return 1;
  if (const std::optional<double> factor = find_units(units, quantity)) return *factor;
  std::string choices;
  for (const Unit& unit : known_units()) {
    if (unit.quantity == quantity)
      choices += fmt::format("{}{}", choices.empty() ? "" : ", ", unit.spellings.front());
  }
  throw InputError(
      fmt::format("{} has the units '{}', but the known ones are: {}", owner, excerpt(units), choices));
}

}  // namespace ctrecon
