#pragma once

// The parts from which TIFF 6.0 and BigTIFF files are built, in the host's byte order. `big` chooses BigTIFF.

#include <tiff.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "ctrecon/array.hpp"

namespace ctrecon {

template <class Number>
std::string tiff_number(Index value) {
  const auto number = static_cast<Number>(value);
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// Returns the 8 bytes that open a file, or the 16 of BigTIFF. They give the offset of the first directory.
inline std::string tiff_file_start(bool big, Index first_directory) {
  std::string bytes = std::endian::native == std::endian::little ? "II" : "MM";
  bytes += tiff_number<std::uint16_t>(big ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC);
  if (!big) return bytes + tiff_number<std::uint32_t>(first_directory);
  return bytes + tiff_number<std::uint16_t>(8) + tiff_number<std::uint16_t>(0) +
         tiff_number<std::uint64_t>(first_directory);
}

/// The image file directory (IFD) of one page, at byte `offset` of the file. Tags must be added in increasing
/// order.
class TiffDirectory {
 public:
  TiffDirectory(bool big, Index offset) : big_(big), offset_(offset) {}

  /// Encodes a file offset or a count, which has 8 bytes in BigTIFF and 4 otherwise.
  std::string address(Index value) const {
    return big_ ? tiff_number<std::uint64_t>(value) : tiff_number<std::uint32_t>(value);
  }

  void add_short(std::uint16_t tag, Index value) {
    tags_.push_back({tag, TIFF_SHORT, 1, tiff_number<std::uint16_t>(value)});
  }
  void add_long(std::uint16_t tag, Index value) {
    tags_.push_back({tag, TIFF_LONG, 1, tiff_number<std::uint32_t>(value)});
  }
  void add_address(std::uint16_t tag, Index value) {
    tags_.push_back({tag, big_ ? TIFF_LONG8 : TIFF_LONG, 1, address(value)});
  }
  void add_text(std::uint16_t tag, const std::string& text) {
    tags_.push_back({tag, TIFF_ASCII, std::ssize(text) + 1, text + '\0'});
  }
  /// Adds 1 / length as a fraction. Both terms stay below 2^31, because some readers take them for signed.
  void add_inverse(std::uint16_t tag, double length) {
    const double scale = std::max(std::pow(10, std::floor(std::log10(2e9 / std::max(length, 1.0)))), 1.0);
    const auto term = [](double value) {
      return tiff_number<std::uint32_t>(std::llround(std::clamp(value, 1.0, 2e9)));
    };
    tags_.push_back({tag, TIFF_RATIONAL, 1, term(scale) + term(scale * length)});
  }

  /// Returns the directory, and after it the values that are too long for their entries. Unless it `is_last`, it
  /// points to a next directory right after these bytes.
  std::string bytes(bool is_last) const {
    const std::size_t inline_bytes = address(0).size();
    std::string table = big_ ? address(std::ssize(tags_)) : tiff_number<std::uint16_t>(std::ssize(tags_));
    const auto table_end =
        offset_ + static_cast<Index>(table.size() + tags_.size() * (4 + 2 * inline_bytes) + inline_bytes);
    std::string values;
    for (const Tag& tag : tags_) {
      table += tiff_number<std::uint16_t>(tag.name) + tiff_number<std::uint16_t>(tag.type) + address(tag.count);
      if (tag.value.size() <= inline_bytes) {
        table += tag.value + std::string(inline_bytes - tag.value.size(), '\0');
      } else {
        table += address(table_end + std::ssize(values));
        values += tag.value + std::string(tag.value.size() % 2, '\0');
      }
    }
    return table + address(is_last ? 0 : table_end + std::ssize(values)) + values;
  }

 private:
  struct Tag {
    std::uint16_t name;
    TIFFDataType type;
    Index count;
    std::string value;
  };

  bool big_;
  Index offset_;
  std::vector<Tag> tags_;
};

}  // namespace ctrecon
