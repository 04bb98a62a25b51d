#pragma once

#include <optional>

#include "base/json.hpp"
#include "base/sample_type.hpp"
#include "ctrecon/geometry.hpp"
#include "files/pending_file.hpp"

namespace ctrecon {

/// Twelve for each view, as a scan file holds them.
std::vector<double> numbers_of(const Geometry& geometry);

/// Where the images of a new scan file go.
struct ScanArrays {
  RawArray frames;
  std::optional<RawArray> flats{};
  std::optional<RawArray> darks{};
};

/// The types of its images. Without flats, the frames are line integrals.
struct ScanImages {
  struct Stack {
    Index count = 0;
    SampleType type = SampleType::float32;
  };

  /// uint16, with one dark.
  static ScanImages counts(Index flats) {
    return {SampleType::uint16, {flats, SampleType::uint16}, {1, SampleType::uint16}};
  }

  SampleType frames = SampleType::float32;
  Stack flats{0, SampleType::float32};
  Stack darks{0, SampleType::float32};
};

/// Writes all of a scan file but its images. The geometry is stored as `orbit` if that is given, and else as
/// vectors. Throws InputError if the disk cannot hold them.
ScanArrays lay_out_scan(const PendingFile& file, const Geometry& geometry,
                        const std::optional<CircularOrbit>& orbit, const ScanImages& images,
                        const Json& record = {});

}  // namespace ctrecon
