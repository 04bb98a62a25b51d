#include "output/tail.hpp"

#include <fmt/core.h>

#include "base/number_text.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "files/output_places.hpp"

namespace ctrecon {
namespace {

// The object is followed by its length in so many decimal digits, and then by the mark.
constexpr Index kLengthDigits = 16;
constexpr std::string_view kTailMark = " ctrecon work\n";
constexpr Index kFooterBytes = kLengthDigits + std::ssize(kTailMark);
constexpr int kTailVersion = 1;

}  // namespace

void append_tail(const PosixFile& file, Json tail) {
  tail["format_version"] = kTailVersion;
  const std::string text = json_text(tail);
  const std::string bytes = fmt::format("{}{:0{}}{}", text, text.size(), kLengthDigits, kTailMark);
  check_file_size_limit(file.size() + std::ssize(bytes), file.name());
  file.write(file.size(), std::ssize(bytes), bytes.data());
}

std::optional<Json> read_tail(const PosixFile& file) {
  const Index end = file.size() - kFooterBytes;
  if (end < 0) return std::nullopt;
  std::string footer(kFooterBytes, ' ');
  file.read(end, kFooterBytes, footer.data());
  const Index length = to_number<Index>(footer.substr(0, kLengthDigits)).value_or(0);
  if (!footer.ends_with(kTailMark) || length <= 0 || length > std::min(end, 64 * kMiB)) return std::nullopt;

  std::string text(length, ' ');
  file.read(end - length, length, text.data());
  Json tail = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!tail.is_object() || !tail["job"].is_object() || !tail["format_version"].is_number()) return std::nullopt;
  if (tail["format_version"] != kTailVersion) {
    throw InputError(fmt::format("{} is the work of a later ctrecon; continue it with that, or delete it",
                                 file.name().string()));
  }
  return tail;
}

}  // namespace ctrecon
