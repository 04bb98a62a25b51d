#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/box.hpp"
#include "base/sample_type.hpp"

namespace ctrecon {

/// One grey image in a TIFF or PNG file.
struct Page {
  Index rows = 0;
  Index columns = 0;
  SampleType type = SampleType::uint16;
  bool is_png = false;
  /// Where its samples start, if they lie densely in the file.
  std::optional<Index> plain_offset{};
  bool is_byte_swapped = false;  ///< those plain samples
  /// Else: so many rows are decoded at once, in so much memory.
  Index decoded_rows = 1;
  Index decoding_bytes = 0;
  Index directory = 0;  ///< of a TIFF: the offset of its tags
  int plane = 0;
  /// It asks to be shown turned, or with 0 as white.
  bool is_shown_otherwise = false;
};

// Each throws InputError, with the file's name. Those that list pages read no pixels.

std::vector<Page> tiff_pages(const std::filesystem::path& path);
Page png_page(const std::filesystem::path& path);

/// Of a page that is not plain. The z of `box` is ignored.
void decode_tiff(const std::filesystem::path& path, const Page& page, const Box& box, void* samples);
void decode_png(const std::filesystem::path& path, const Page& page, const Box& box, void* samples);

/// Before anything is allocated for it.
void check_image_size(const std::filesystem::path& path, Index rows, Index columns);

/// Copies one row. Of several channels it takes the first, and throws InputError if red, green and blue differ.
void copy_grey(const std::filesystem::path& path, const std::byte* from, Index pixels, Index channels,
               Index sample_bytes, std::byte* to);

/// In the Software tag of the volumes that are written.
inline constexpr std::string_view kVolumeSoftware = "ctrecon ";

/// Whether its first bytes hold that. False if it cannot be read.
bool is_own_volume(const std::filesystem::path& path);

}  // namespace ctrecon
