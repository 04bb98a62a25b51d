#include "formats/vendor_file.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/box.hpp"
#include "files/text_file.hpp"
#include "options/messages.hpp"

namespace ctrecon {

Index VendorReader::count(const Ini::Key& key) const { return ini_.whole(key, 1, kMaxSide); }

Stored<double> VendorReader::value(const Ini::Key& key, const std::function<double(double)>& convert) const {
  bool absent = false;
  Stored<double> stored = Stored<double>::from(ini_.label(key), [&] {
    const std::optional<double> number = ini_.number(key);
    absent = !number;
    const double converted = number ? convert(*number) : 0;
    if (!std::isfinite(converted))
      throw InputError(fmt::format("{} gives no number, as a distance or a size is 0", ini_.label(key)));
    return converted;
  });
  return absent ? Stored<double>::absent(ini_.label(key) + " is missing") : stored;
}

Stored<double> VendorReader::value(const Ini::Key& key, double factor) const {
  return value(key, [factor](double number) { return number * factor; });
}

Stored<StoredAngles> VendorReader::angles(const Ini::Key& key,
                                          const std::function<std::pair<double, double>()>& start_and_step) const {
  return Stored<StoredAngles>::from(ini_.label(key), [&] {
    const auto [start, step] = start_and_step();
    StoredAngles angles{{}, "degrees"};
    for (Index i = 0; i < file_.shape[0]; ++i) angles.numbers.push_back(start + static_cast<double>(i) * step);
    return angles;
  });
}

bool VendorReader::is_active(const Ini::Key& key, double neutral) const {
  const Stored<double> number = value(key);
  if (number.value || number.is_absent()) return number.value.value_or(neutral) != neutral;
  const Stored<std::string> text = Stored<std::string>::from({}, [&] { return ini_.text(key).value_or(""); });
  const std::vector<std::string> words = words_of(text.value.value_or(""));
  return words.empty() || (words.front() != "off" && words.front() != "no" && words.front() != "false");
}

void VendorReader::not_applied(const Ini::Key& key, const std::string& advice, double neutral) {
  if (!is_active(key, neutral)) return;
  const Stored<std::string> text = Stored<std::string>::from({}, [&] { return ini_.text(key).value_or(""); });
  file_.warnings.push_back(
      fmt::format("{} is {}, which is not applied{}{}", ini_.label({key.section, excerpt(key.name)}),
                  excerpt(text.value.value_or("given twice")), advice.empty() ? "" : "; ", advice));
}

void VendorReader::cross_check(const Stored<double>& used, const Stored<double>& other) {
  if (!used.value || !other.value || std::abs(*other.value - *used.value) <= 0.005 * std::abs(*used.value)) return;
  file_.warnings.push_back(format_message(
      "the pixel size of {:.6g} mm from {} is used, but {} makes it {:.6g} mm; `pixel_width` overrides it",
      *used.value, used.source, other.source, *other.value));
}

}  // namespace ctrecon
