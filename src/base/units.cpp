#include "base/units.hpp"

#include <fmt/core.h>

#include <cctype>
#include <charconv>
#include <map>

#include "ctrecon/errors.hpp"
#include "ctrecon/run.hpp"

namespace ctrecon {

std::string format_bytes(Index bytes) {
  if (bytes < kKiB) return fmt::format("{} B", bytes);
  auto value = static_cast<double>(bytes) / kKiB;
  const char* prefix = "KMGTP";
  for (; value >= kKiB && *prefix != 'P'; ++prefix) value /= kKiB;
  return fmt::format("{:.{}f} {}iB", value, value < 10 ? 2 : 1, *prefix);
}

Index parse_size(std::string_view text) {
  // A prefix without "B", as in 4G, is a power of 1024, as it is in Slurm and ulimit.
  static const std::map<std::string, double> kUnits = {
      {"", 1},     {"b", 1},      {"k", 0x1p10},   {"kib", 0x1p10}, {"kb", 1e3},   {"m", 0x1p20},   {"mib", 0x1p20},
      {"mb", 1e6}, {"g", 0x1p30}, {"gib", 0x1p30}, {"gb", 1e9},     {"t", 0x1p40}, {"tib", 0x1p40}, {"tb", 1e12}};
  double number = 0;
  const char* const end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, number, std::chars_format::fixed);
  std::string unit;
  for (const char letter : std::string_view(parsed.ptr, end)) {
    if (letter != ' ') unit += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  const auto scale = kUnits.find(unit);
  const double bytes = parsed.ec == std::errc() && scale != kUnits.end() ? number * scale->second : 0;
  if (!(bytes >= 1 && bytes <= 0x1p60)) {
    throw InputError(fmt::format("'{}' is not a size; write one such as 512MiB or 1.5GiB", text));
  }
  return static_cast<Index>(bytes);
}

}  // namespace ctrecon
