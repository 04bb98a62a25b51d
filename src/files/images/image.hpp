#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/box.hpp"
#include "base/sample_type.hpp"
#include "files/images/tiff_axes.hpp"

namespace ctrecon {

/// One grey image in a TIFF or PNG file.
struct Page {
  Index rows = 0;
  Index columns = 0;
  SampleType type = SampleType::uint16;
  bool is_png = false;
  /// The file offset of the first sample, if the samples are stored contiguously and uncompressed.
  std::optional<Index> plain_offset{};
  bool is_byte_swapped = false;  ///< the samples at plain_offset are not in the host's byte order
  /// For a page without plain_offset: the number of rows that are decoded at once, and the bytes of memory that
  /// this needs.
  Index decoded_rows = 1;
  Index decoding_bytes = 0;
  /// The bytes that the page takes in its file, if it is compressed. For a PNG they include the header.
  std::optional<Index> compressed_bytes{};
  Index directory = 0;  ///< the file offset of a TIFF page's tags
  int plane = 0;
  /// The file's tags ask viewers to turn or mirror the image, or to show 0 as white.
  bool is_shown_otherwise = false;
};

// The functions below throw an InputError that names the file. Only those that decode read pixels.

/// Refuses a volume that ctrecon wrote, unless `of_volume` is set.
std::vector<Page> tiff_pages(const std::filesystem::path& path, bool of_volume = false);
TiffAxes tiff_axes(const std::filesystem::path& path);
/// Returns the ImageDescription of the first page.
std::string tiff_description(const std::filesystem::path& path);
/// Returns the pixels for each unit of length in the first page, along x and y, or 0 for one that is not stated.
std::array<float, 2> tiff_resolution(const std::filesystem::path& path);
Page png_page(const std::filesystem::path& path);

/// These decode the rows and columns of `box` from a page that has no plain_offset. The z range of `box` is
/// ignored.
void decode_tiff(const std::filesystem::path& path, const Page& page, const Box& box, void* samples);
void decode_png(const std::filesystem::path& path, const Page& page, const Box& box, void* samples);

/// Refuses an implausible size. Call it before allocating memory for the image.
void check_image_size(const std::filesystem::path& path, Index rows, Index columns);

/// Copies one row of pixels, taking the first channel of each. Throws InputError if red, green and blue differ.
void copy_grey(const std::filesystem::path& path, const std::byte* from, Index pixels, Index channels,
               Index sample_bytes, std::byte* to);

/// The TIFF volumes that ctrecon writes have a Software tag that starts with this text.
inline constexpr std::string_view kVolumeSoftware = "ctrecon ";

}  // namespace ctrecon
