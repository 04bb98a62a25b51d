// Reads frames from MetaImage, NRRD and .npy files.

#include <fmt/core.h>

#include "files/arrays/array_frames.hpp"
#include "files/text_file.hpp"
#include "formats/frame_files.hpp"
#include "formats/header_pixels.hpp"

namespace ctrecon {
namespace {

namespace fs = std::filesystem;

struct ArrayFormat {
  const char* name;
  std::array<std::string_view, 2> endings;
  bool (*has_signature)(const fs::path& path);
  ArrayHeader (*read_header)(const fs::path& path);
  bool places_pixels;
};

constexpr ArrayFormat kArrayFormats[] = {
    {"NRRD", {".nrrd", ".nhdr"}, is_nrrd_file, read_nrrd_header, true},
    {"NumPy", {".npy", ".npy"}, is_npy_file, read_npy_header, false},
    {"MetaImage", {".mha", ".mhd"}, is_metaimage_file, read_metaimage_header, true}};

const ArrayFormat* array_format_named(std::string_view name) {
  const std::string lower = lower_case(name);
  for (const ArrayFormat& format : kArrayFormats) {
    if (lower.ends_with(format.endings[0]) || lower.ends_with(format.endings[1])) return &format;
  }
  return nullptr;
}

const ArrayFormat* array_format_within(const fs::path& path) {
  for (const ArrayFormat& format : kArrayFormats) {
    if (format.has_signature(path)) return &format;
  }
  return nullptr;
}

/// The contents go before the name. A damaged file is left to the reader that its name chooses, which says why.
const ArrayFormat& array_format_of(const fs::path& path) {
  const ArrayFormat* format = array_format_within(path);
  if (format == nullptr) format = array_format_named(path.filename().string());
  return format != nullptr ? *format : kArrayFormats[0];
}

SharedFrames open_array_files(const FrameFiles::Files& files, std::string label, Pages pages) {
  std::vector<ArrayLayout> layouts;
  for (const fs::path& file : files) layouts.push_back(array_format_of(file).read_header(file).layout);
  return open_arrays(layouts, files, std::move(label), /*are_even=*/pages == Pages::even);
}

void describe_array_files(const FrameFiles::Files& files, const ScanOptions& options, StoredScan& scan) {
  const ArrayFormat& format = array_format_of(files.front());
  scan.format = format.name;
  const FrameFiles::Files data_files = scan.frames->files();
  if (data_files != files) scan.files.insert(scan.files.begin(), files.begin(), files.end());
  if (!format.places_pixels) return;
  const ArrayHeader header = format.read_header(files.front());
  if (files.size() > 1) {
    // The first and the last header are enough to show a pitch or an origin that changes along the scan.
    const ArrayHeader last = array_format_of(files.back()).read_header(files.back());
    const ArrayHeader::Triple origin = header.origin.value_or(ArrayHeader::Triple{});
    const ArrayHeader::Triple last_origin = last.origin.value_or(ArrayHeader::Triple{});
    for (const int axis : {0, 1}) {
      if (last.spacing[axis] == header.spacing[axis] && last_origin[axis] == origin[axis]) continue;
      scan.warnings.push_back(fmt::format("{} has another spacing or origin than {}, whose header is used for all",
                                          files.back().string(), files.front().string()));
      break;
    }
  }
  const HeaderPixels pixels(header, files.front().string(), options);
  scan.orbit = pixels.pitch_alone();
  scan.header_pixels = pixels;
  if (const std::optional<std::string> doubt = pixels.doubt_without_rtk(); doubt && options.geometry.empty())
    scan.warnings.push_back(*doubt);
}

}  // namespace

bool is_array_name(std::string_view name) { return array_format_named(name) != nullptr; }

bool is_array_file(const fs::path& path) { return array_format_within(path) != nullptr; }

FrameFiles array_files() {
  return {"MetaImage, NRRD or NumPy", is_array_name, open_array_files, describe_array_files};
}

}  // namespace ctrecon
