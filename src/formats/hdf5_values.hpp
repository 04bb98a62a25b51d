#pragma once

#include "files/hdf5/reader.hpp"
#include "files/unit_names.hpp"
#include "formats/stored_scan.hpp"

namespace ctrecon {

void check_finite(const std::vector<double>& values, const std::string& label);

/// One number, or the same for each view of `scan`, in standard units. Without an attribute its units are
/// `by_default`; if that is null they are unknown, which is a problem.
Stored<double> stored_number(const hdf5::Reader& file, const std::string& name, Quantity quantity,
                             const char* by_default = "", const StoredScan* scan = nullptr);

Stored<StoredAngles> stored_angles(const hdf5::Reader& file, const std::string& name);

/// Empty if there is none, or if it is no text.
std::string stored_text(const hdf5::Reader& file, const std::string& name);

/// Whether it is there, and no link that leads nowhere.
bool is_reachable(const hdf5::Reader& file, const std::string& name);

/// A dataset of rank 3, turned as its attribute 'axes' or the options say.
SharedFrames open_views(const hdf5::Reader& file, const std::string& name, const ScanOptions& options);

/// Flats or darks for frames of this shape: one image or a stack, in either order.
SharedFrames open_images_like(const hdf5::Reader& file, const std::string& name, const Shape& shape);

/// Sorts the scan's frames into views, flats and darks by NXtomo's keys: those that the options name, or else the
/// dataset `keys` if it is there.
void apply_image_keys(const hdf5::Reader& file, const std::string& keys, const ScanOptions& options,
                      StoredScan& scan);

}  // namespace ctrecon
