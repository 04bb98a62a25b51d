#pragma once

#include <string>

#include "volumes/volume_writer.hpp"

namespace ctrecon {

/// Returns all the bytes of a TIFF file of `slices` except the voxels, which follow as one dense block. `big`
/// chooses BigTIFF. libtiff is not used, because it cannot leave room for pixels that arrive later and in any
/// order. The header takes whole pages of memory, and at least `least_bytes`.
std::string tiff_header(const VolumeHeader& header, Range slices, bool big, Index least_bytes = 0);

/// What the first page of a BigTIFF volume says.
struct BigTiffStart {
  Index voxels_offset = 0;
  std::string record{};
};

/// Reads a file that starts with a BigTIFF header of tiff_header(). Any other file yields no record, or InputError.
BigTiffStart read_big_tiff_start(const PosixFile& file);

/// Returns true if the file's first 4 KiB show it to be a TIFF volume that ctrecon wrote. Returns false if the file
/// cannot be read.
bool is_own_tiff_volume(const std::filesystem::path& path);

}  // namespace ctrecon
