#pragma once

#include "ctrecon/scan_source.hpp"
#include "formats/stored_scan.hpp"

namespace ctrecon {

/// The StoredScan::format of a scan that a caller holds in arrays.
inline constexpr const char* kArraysFormat = "arrays";

/// Presents arrays as a format presents its files. Throws InputError if the frames, after the transposition of
/// `framing`, do not have the shape of the geometry.
StoredScan stored_scan_of(const ScanInMemory& arrays, const Framing& framing);

}  // namespace ctrecon
