#pragma once

// Tells a volume from a scan, for the commands that take both.

#include "ctrecon/scan.hpp"
#include "formats/location.hpp"
#include "volumes/volume_format.hpp"

namespace ctrecon {

/// Returns the format of the volume at the location, or null if the input is to be read as a scan. A damaged volume
/// has a format too, so that its own reader says what is wrong.
const VolumeFormat* volume_format_at(const Location& location, const ScanOptions& options);

/// Returns true for an HDF5 file that has frames where ctrecon stores them. It may hold a volume as well.
bool holds_hdf5_frames(const std::filesystem::path& path);

}  // namespace ctrecon
