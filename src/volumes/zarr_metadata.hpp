#pragma once

// The JSON documents of an OME-Zarr volume. Beside what the specification asks for, the group's attributes have an
// object "ctrecon", with the units, the window, any rotation and the job's record.

#include <string>
#include <utility>

#include "volumes/display_window.hpp"
#include "volumes/volume_writer.hpp"

namespace ctrecon {

/// Returns the file, relative to the volume's folder, with the attributes of the group or with a level's array.
std::filesystem::path zarr_group_name(ZarrVersion version);
std::filesystem::path zarr_array_name(ZarrVersion version, Index level);

/// Returns the name and the text of every document. The group's attributes come last. `stored_bytes` is the size of
/// all chunk files.
std::vector<std::pair<std::filesystem::path, std::string>> zarr_documents(const VolumeHeader& header,
                                                                          const std::vector<ZarrArray>& levels,
                                                                          const DisplayWindow& display,
                                                                          Index stored_bytes);

/// What the attributes of a group say.
struct ZarrGroup {
  ZarrVersion version = ZarrVersion::v0_4;
  Index levels = 0;
  /// The voxel size, the origin and the rotation are as in VolumeHeader.
  std::array<double, 3> voxel_size{};
  std::array<double, 3> origin{};
  std::array<double, 3> rotation{};
  std::string units{};
  std::optional<VoxelWindow> window{};
  Index stored_bytes = 0;
  Json settings = Json::value_t::null;
};

// Both parsers throw InputError, which calls the document `name`, unless it is as ctrecon writes it.

ZarrGroup parse_zarr_group(const std::string& text, const std::string& name);
/// Leaves the result's `level` and `block` at their defaults.
ZarrArray parse_zarr_array(const std::string& text, const std::string& name);

}  // namespace ctrecon
