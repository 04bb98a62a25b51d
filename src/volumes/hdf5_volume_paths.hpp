#pragma once

/// The names within an HDF5 volume file that the readers of HDF5 scans also have to know.
namespace ctrecon::volume_paths {

inline constexpr const char* kData = "/volume/data";

}  // namespace ctrecon::volume_paths
