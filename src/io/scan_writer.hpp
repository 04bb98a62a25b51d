#pragma once

#include <optional>

#include "ctrecon/geometry.hpp"
#include "io/pending_file.hpp"

namespace ctrecon {

/// Where the images of a new scan file go.
struct ScanArrays {
  RawArray frames;
  std::optional<RawArray> flats{};
  std::optional<RawArray> darks{};
};

/// Writes all of a scan file but its images: float32 line integrals if `flats` is 0, and else uint16 counts with
/// that many flats and one dark. The geometry is stored as `orbit` if that is given, and else as vectors. Throws
/// InputError if the disk cannot hold them.
ScanArrays lay_out_scan(const PendingFile& file, const Geometry& geometry,
                        const std::optional<CircularOrbit>& orbit, Index flats,
                        const std::string& settings_json = {});

}  // namespace ctrecon
