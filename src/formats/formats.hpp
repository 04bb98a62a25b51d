#pragma once

#include "files/hdf5/reader.hpp"
#include "formats/image_names.hpp"
#include "formats/location.hpp"
#include "formats/stored_scan.hpp"

namespace ctrecon {

// All of these throw InputError, and read no pixels.

/// Whatever a file, a folder or a pattern holds.
StoredScan read_stored_scan(const std::filesystem::path& path, const ScanOptions& options);

/// Flats or darks that a flag names, for frames of this shape.
SharedFrames open_other_frames(const std::filesystem::path& path, Role role, const Shape& shape);

// HDF5

StoredScan read_hdf5_scan(const Location& location, const ScanOptions& options);
SharedFrames open_hdf5_frames(const Location& location, Role role, const Shape& shape);
/// `frames` is a dataset. Its flats, darks and angles lie beside it.
StoredScan read_data_exchange(const hdf5::Reader& file, const std::string& frames, const ScanOptions& options);
StoredScan read_nxtomo(const hdf5::Reader& file, const std::string& entry, const ScanOptions& options);

// Images

/// An image file, a folder, or a pattern with * or ? in its last part.
StoredScan read_image_scan(const std::filesystem::path& path, const ScanOptions& options);
SharedFrames open_other_images(const std::filesystem::path& path, Role role);
bool is_pattern(const std::filesystem::path& path);

// Scanners' own files

bool is_vendor_name(const std::filesystem::path& path);
/// The one that describes the folder's scan, if there is any.
std::optional<std::filesystem::path> vendor_file_in(const std::filesystem::path& folder);
StoredScan read_vendor_scan(const std::filesystem::path& path, const ScanOptions& options);

}  // namespace ctrecon
