#pragma once

#include "files/hdf5/reader.hpp"
#include "files/unit_names.hpp"
#include "formats/stored_scan.hpp"

namespace ctrecon {

void check_finite(const std::vector<double>& values, const std::string& label);

/// Reads one number, and converts it to standard units. The dataset may also be a list of equal numbers; if `scan`
/// is given, only the entries of its views need be equal. A dataset without a 'units' attribute is taken to be in
/// `default_units`. If `default_units` is null, a missing attribute is recorded as a problem.
Stored<double> stored_number(const hdf5::Reader& file, const std::string& name, Quantity quantity,
                             const char* default_units = "", const StoredScan* scan = nullptr);

Stored<StoredAngles> stored_angles(const hdf5::Reader& file, const std::string& name);

/// Returns a dataset's text, or an empty string if the dataset is missing or does not hold text.
std::string stored_text(const hdf5::Reader& file, const std::string& name);

/// Returns true if the object exists. Unlike Reader::has(), it returns false for a broken link.
bool is_reachable(const hdf5::Reader& file, const std::string& name);

/// Opens a three-dimensional dataset as frames. It is read as sinograms if its attribute 'axes' or the options say
/// so.
SharedFrames open_views(const hdf5::Reader& file, const std::string& name, const ScanOptions& options);

/// Opens flats or darks for frames of the given shape. The dataset may be one image, a stack of frames or a stack
/// of sinograms.
SharedFrames open_images_like(const hdf5::Reader& file, const std::string& name, const Shape& shape);

/// Sorts the scan's frames into views, flats and darks by NXtomo's image keys. The keys come from the dataset that
/// the options name, or else from the dataset `keys` if it exists.
void apply_image_keys(const hdf5::Reader& file, const std::string& keys, const ScanOptions& options,
                      StoredScan& scan);

}  // namespace ctrecon
