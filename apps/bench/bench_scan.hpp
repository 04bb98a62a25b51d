#pragma once

#include <filesystem>

#include "ctrecon/scan.hpp"
#include "reference/fdk.hpp"
#include "workload.hpp"

namespace ctrecon::bench {

/// A scan is stored as contiguous HDF5, as HDF5 with one deflated chunk per frame, or as a folder with one
/// uncompressed TIFF file per frame.
enum class ScanForm { hdf5, gzip, tiff_folder };

/// Writes noise as uint16 counts with a flat and a dark, and waits until it is on the disk.
void write_scan(const std::filesystem::path& path, const Workload& workload, ScanForm form);

/// Returns the options that a scan of this form needs, because its files do not hold the geometry. Throws
/// InputError for a folder of TIFFs unless the workload is a plain circle.
ScanOptions options_for_scan(const Workload& workload, ScanForm form);

/// Returns the line integral that a count of write_scan() stands for.
double line_integral_in_scan(Index view, Index row, Index column);

}  // namespace ctrecon::bench
