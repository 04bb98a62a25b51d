#include "output/trailer.hpp"

#include <fmt/core.h>

#include "base/number_text.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "files/output_places.hpp"

namespace ctrecon {
namespace {

// The JSON text is followed by a footer: its length in bytes as kLengthDigits decimal digits, and then
// kTrailerMark.
constexpr Index kLengthDigits = 16;
constexpr std::string_view kTrailerMark = " ctrecon work\n";
constexpr Index kFooterBytes = kLengthDigits + std::ssize(kTrailerMark);
constexpr int kTrailerVersion = 1;

}  // namespace

void append_trailer(const PosixFile& file, Json trailer) {
  trailer["format_version"] = kTrailerVersion;
  const std::string text = json_text(trailer);
  const std::string bytes = fmt::format("{}{:0{}}{}", text, text.size(), kLengthDigits, kTrailerMark);
  check_file_size_limit(file.size() + std::ssize(bytes), file.name());
  file.write(file.size(), std::ssize(bytes), bytes.data());
}

std::optional<Json> read_trailer(const PosixFile& file) {
  const Index end = file.size() - kFooterBytes;
  if (end < 0) return std::nullopt;
  std::string footer(kFooterBytes, ' ');
  file.read(end, kFooterBytes, footer.data());
  const Index length = to_number<Index>(footer.substr(0, kLengthDigits)).value_or(0);
  if (!footer.ends_with(kTrailerMark) || length <= 0 || length > std::min(end, 64 * kMiB)) return std::nullopt;

  std::string text(length, ' ');
  file.read(end - length, length, text.data());
  Json trailer = parse_stored_json(text, /*allow_exceptions=*/false);
  if (!trailer.is_object() || !trailer["job"].is_object() || !trailer["format_version"].is_number())
    return std::nullopt;
  if (trailer["format_version"] != kTrailerVersion) {
    throw InputError(fmt::format("{} is the work of a later ctrecon; continue it with that, or delete it",
                                 file.name().string()));
  }
  return trailer;
}

}  // namespace ctrecon
