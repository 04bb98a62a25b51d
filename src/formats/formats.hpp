#pragma once

#include "files/hdf5/reader.hpp"
#include "formats/connected_scans.hpp"
#include "formats/image_names.hpp"
#include "formats/location.hpp"
#include "formats/stored_scan.hpp"

namespace ctrecon {

struct VolumeFormat;

// No function in this file reads pixels. The functions that open or read a scan throw InputError.

/// Returns the format that the name of an existing path chooses, if no scan is read from that format, and otherwise
/// null. An HDF5 file may have any name, so it always gives null.
const VolumeFormat* volume_only_format_named_by(const std::filesystem::path& path);

/// Reads the description of a scan from a file, a folder or a pattern, in whichever format it has.
StoredScan read_stored_scan(const std::filesystem::path& path, const ScanOptions& options);

/// Opens the flats or darks that an option names. `shape` is that of the scan's frames. `raw` is
/// ScanOptions::raw, and describes the files that have no format of their own.
SharedFrames open_other_frames(const std::filesystem::path& path, Role role, const Shape& shape,
                               std::string_view raw);

// HDF5

StoredScan read_hdf5_scan(const Location& location, const ScanOptions& options);
SharedFrames open_hdf5_frames(const Location& location, Role role, const Shape& shape);
/// Reads the scan whose frames are the dataset `frames`. The flats, darks and angles lie in the same group.
StoredScan read_data_exchange(const hdf5::Reader& file, const std::string& frames, const ScanOptions& options);
StoredScan read_nxtomo(const hdf5::Reader& file, const std::string& entry, const ScanOptions& options);
/// Reads a NeXus file that has no NXtomo entry. `group` holds `data` and `image_key`, and is not the root.
StoredScan read_nexus_detector(const hdf5::Reader& file, const std::string& group, const ScanOptions& options);

// Images, arrays and bare samples. See also frame_files.hpp.

/// Returns true if the path has * or ? in its last component, and is not the name of a file.
bool is_pattern(const std::filesystem::path& path);

// Scanners' own files

bool is_vendor_name(const std::filesystem::path& path);
/// Returns the scanner's file that describes the scan in a folder, if there is one.
std::optional<std::filesystem::path> vendor_file_in(const std::filesystem::path& folder);
StoredScan read_vendor_scan(const std::filesystem::path& path, const ScanOptions& options);
/// Returns the scans that `path` connects, if it is a SkyScan log of several, or the folder of one, and the options
/// pick none of them. Otherwise the result has no names.
ConnectedScans connected_scans_in(const std::filesystem::path& path, const ScanOptions& options);

}  // namespace ctrecon
