// Builds the headers of TIFF 6.0 and BigTIFF files, in the host's byte order, with one strip for each page.

#include "volumes/tiff_header.hpp"

#include <fmt/core.h>
#include <tiff.h>

#include <cstdint>
#include <fstream>

#include "base/units.hpp"
#include "ctrecon/version.hpp"
#include "files/images/image.hpp"
#include "files/posix_file.hpp"
#include "volumes/tiff_directory.hpp"

namespace ctrecon {
namespace {

/// Holds the job's record. Tags from 65000 on are free for private use without registration.
constexpr std::uint16_t kSettingsTag = 65000;

Index sample_format_of(VoxelType type) {
  switch (type) {
    case VoxelType::float32: return SAMPLEFORMAT_IEEEFP;
    case VoxelType::uint16:
    case VoxelType::uint8: return SAMPLEFORMAT_UINT;
  }
  return SAMPLEFORMAT_VOID;
}

/// Returns the ImageDescription from which ImageJ takes the calibration. Lengths are in microns, because
/// Bio-Formats assumes that unit for the spacing.
std::string imagej_description(const VolumeHeader& header, Range slices) {
  std::string text = "ImageJ=1.11a\n";
  if (slices.size() > 1) text += fmt::format("images={0}\nslices={0}\n", slices.size());
  // ImageJ's origin is the voxel index at which the coordinate is 0.
  const auto origin = [&](int axis) { return 0 - header.origin[axis] / header.voxel_size[axis]; };
  text += fmt::format("unit=micron\nspacing={}\nxorigin={}\nyorigin={}\nzorigin={}\nloop=false\n",
                      kMicronsPerMillimeter * header.voxel_size[2], origin(0), origin(1),
                      origin(2) - static_cast<double>(slices.begin));
  if (header.rotated)
    text += fmt::format("xrotation={}\nyrotation={}\nzrotation={}\n", header.rotation[0], header.rotation[1],
                        header.rotation[2]);
  if (header.window)
    text += fmt::format("cf=0\nc0={}\nc1={}\n", header.window->low, step_of(*header.window, header.type));
  return text + fmt::format("vunit={}\n", header.units);
}

/// Returns the header, padded to whole pages of memory, for voxels that start at byte `voxels_offset`.
std::string header_before(Index voxels_offset, const VolumeHeader& header, Range slices, bool big) {
  std::string bytes = tiff_file_start(big, big ? 16 : 8);
  for (Index i = 0; i < slices.size(); ++i) {
    TiffDirectory page(big, std::ssize(bytes));
    page.add_long(TIFFTAG_IMAGEWIDTH, header.shape[2]);
    page.add_long(TIFFTAG_IMAGELENGTH, header.shape[1]);
    page.add_short(TIFFTAG_BITSPERSAMPLE, 8 * voxel_bytes(header.type));
    page.add_short(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    page.add_short(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    if (i == 0) page.add_text(TIFFTAG_IMAGEDESCRIPTION, imagej_description(header, slices));
    page.add_address(TIFFTAG_STRIPOFFSETS, voxels_offset + i * header.slice_bytes());
    page.add_short(TIFFTAG_SAMPLESPERPIXEL, 1);
    page.add_long(TIFFTAG_ROWSPERSTRIP, header.shape[1]);
    page.add_address(TIFFTAG_STRIPBYTECOUNTS, header.slice_bytes());
    page.add_inverse(TIFFTAG_XRESOLUTION, kMicronsPerMillimeter * header.voxel_size[0]);
    page.add_inverse(TIFFTAG_YRESOLUTION, kMicronsPerMillimeter * header.voxel_size[1]);
    page.add_short(TIFFTAG_RESOLUTIONUNIT, RESUNIT_NONE);
    if (i == 0) page.add_text(TIFFTAG_SOFTWARE, fmt::format("{}{}", kVolumeSoftware, version()));
    page.add_short(TIFFTAG_SAMPLEFORMAT, sample_format_of(header.type));
    if (i == 0 && !header.settings.is_null()) page.add_text(kSettingsTag, json_ascii_line(header.settings));
    bytes += page.bytes(i + 1 == slices.size());
  }
  bytes.resize(round_up(std::max(std::ssize(bytes), voxels_offset), kPageBytes));
  return bytes;
}

}  // namespace

std::string tiff_header(const VolumeHeader& header, Range slices, bool big, Index least_bytes) {
  // The size of the tags does not depend on the offset, so a first pass measures it.
  return header_before(std::ssize(header_before(least_bytes, header, slices, big)), header, slices, big);
}

BigTiffStart read_big_tiff_start(const PosixFile& file) {
  const auto number_at = [&]<class Number>(Index offset, Number number) {
    file.read(offset, sizeof number, &number);
    return static_cast<Index>(number);
  };
  // The first directory follows the 16 bytes that open the file. It has a count of its entries, and each entry has
  // a tag, a type, a count and a value or its offset.
  constexpr Index kFirstEntry = 24;
  constexpr Index kEntryBytes = 20;
  constexpr Index kMostEntries = 64;
  BigTiffStart start;
  if (number_at(2, std::uint16_t{}) != TIFF_VERSION_BIG) return start;
  const Index entries = std::min(number_at(16, Index{}), kMostEntries);
  for (Index i = 0; i < entries; ++i) {
    const Index entry = kFirstEntry + i * kEntryBytes;
    const Index tag = number_at(entry, std::uint16_t{});
    const Index count = number_at(entry + 4, Index{});
    const Index value = number_at(entry + 12, Index{});
    if (tag == TIFFTAG_STRIPOFFSETS) start.voxels_offset = value;
    if (tag != kSettingsTag || count <= Index{sizeof value} || count > 16 * kMiB) continue;
    start.record.resize(count - 1);
    file.read(value, count - 1, start.record.data());
  }
  return start;
}

bool is_own_tiff_volume(const std::filesystem::path& path) {
  std::string start(kPageBytes, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), kPageBytes);
  return start.find("ImageJ=") != std::string::npos && start.find(kVolumeSoftware) != std::string::npos;
}

}  // namespace ctrecon
