#pragma once

#include "formats/image_names.hpp"
#include "formats/stored_scan.hpp"
#include "formats/zeiss_file.hpp"

namespace ctrecon {

/// Returns whether the name ends in .txrm, .xrm or .txm, in any case.
bool is_zeiss_name(const std::filesystem::path& path);

/// Returns the .txrm file of a folder, unless the folder or one of its subfolders also holds images. Throws
/// InputError if there are several scans.
std::optional<std::filesystem::path> zeiss_file_in(const std::filesystem::path& folder);

// These functions read no pixels, and throw InputError.

StoredScan read_zeiss_scan(const std::filesystem::path& path, const ScanOptions& options);
StoredScan read_zeiss_scan(const ZeissFile& file, const ScanOptions& options);

/// Opens the images of an .xrm file as flats or darks. A .txrm scan gives its own references as flats. Flats are
/// scaled to `exposure`, which is the exposure time of the views in seconds.
SharedFrames open_zeiss_frames(const std::filesystem::path& path, Role role, std::optional<double> exposure);

}  // namespace ctrecon
