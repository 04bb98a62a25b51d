#pragma once

// The text of a .vgi file, which describes a file of raw voxels to VGSTUDIO.

#include "volumes/array_volume.hpp"

namespace ctrecon {

/// Returns the text. `range` holds the least and the greatest stored number.
std::string vgi_text(const VolumeHeader& header, const std::string& raw_name, const VoxelWindow& range);

/// Parses the text of the .vgi file at `path`. Throws InputError if it is damaged, or if ctrecon did not write it.
ArrayVolume parse_vgi(std::string_view text, const std::filesystem::path& path);

}  // namespace ctrecon
