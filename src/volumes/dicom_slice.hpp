#pragma once

// The files of a DICOM CT series. Each holds the attributes of one slice, and then its pixels.

#include <string>

#include "volumes/volume_writer.hpp"

namespace ctrecon {

/// Returns a new UID that is derived from a random UUID, and so needs no registered root (DICOM PS3.5, B.2).
std::string random_dicom_uid();

/// Throws InputError if a slice of this shape is too large for a DICOM file.
void check_dicom_shape(const Shape& shape);

/// Returns all of the file of slice `z` that comes before its pixels. The volume is uint16 with a window. Every UID
/// in the file is `root_uid` with further numbers.
std::string dicom_slice_header(const VolumeHeader& header, const std::string& root_uid, Index z);

/// Returns true if the file's attributes name ctrecon as their software.
bool is_own_dicom_slice(const std::filesystem::path& path);

/// Returns the offset of the pixels in the file of slice `z`. Throws InputError unless the file has that slice's
/// UID, place and rescaling, and ends with its uncompressed pixels. Other attributes, such as the patient's name,
/// may have been changed.
Index dicom_pixels_offset(const PosixFile& file, const VolumeHeader& header, const std::string& root_uid, Index z);

}  // namespace ctrecon
