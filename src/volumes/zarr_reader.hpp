#pragma once

// Reads the OME-Zarr volumes that ctrecon wrote.

#include "volumes/volume_format.hpp"

namespace ctrecon {

/// Returns true if the folder has the attributes of a group that ctrecon wrote, in either version.
bool is_own_zarr_volume(const std::filesystem::path& folder);

/// Returns false for the metadata of an array that was added beside the volume's levels under a number as its name.
bool is_own_zarr_file(const std::filesystem::path& file);

/// Serves as VolumeFormat::stored_record.
std::string zarr_record(const std::filesystem::path& folder, std::optional<ExpectedVoxels> expected);

VolumeReading zarr_reading();

}  // namespace ctrecon
