#pragma once

#include <string>

#include "volumes/volume_writer.hpp"

namespace ctrecon {

/// Returns all the bytes of a TIFF file of `slices` except the voxels, which follow as one dense block. `big`
/// chooses BigTIFF. libtiff is not used, because it cannot leave room for pixels that arrive later and in any
/// order.
std::string tiff_header(const VolumeHeader& header, Range slices, bool big);

/// Returns true if the file's first 4 KiB show it to be a TIFF volume that ctrecon wrote. Returns false if the file
/// cannot be read.
bool is_own_tiff_volume(const std::filesystem::path& path);

}  // namespace ctrecon
