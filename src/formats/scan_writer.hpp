#pragma once

#include <optional>

#include "base/json.hpp"
#include "base/sample_type.hpp"
#include "ctrecon/geometry.hpp"
#include "files/pending_file.hpp"
#include "geometry/shifts.hpp"

namespace ctrecon {

/// Returns twelve numbers per view, in the order of a scan file: source, detector middle, column step and row step.
std::vector<double> numbers_of(const Geometry& geometry);

/// The positions of the images in a new scan file.
struct ScanArrays {
  RawArray frames;
  std::optional<RawArray> flats{};
  std::optional<RawArray> darks{};
};

/// The sample types and counts of the images in a new scan file. If it has no flats, its frames are line integrals.
struct ScanImages {
  struct Stack {
    Index count = 0;
    SampleType type = SampleType::float32;
  };

  /// Describes uint16 counts with the given number of flats and one dark.
  static ScanImages counts(Index flats) {
    return {SampleType::uint16, {flats, SampleType::uint16}, {1, SampleType::uint16}};
  }

  SampleType frames = SampleType::float32;
  Stack flats{0, SampleType::float32};
  Stack darks{0, SampleType::float32};
};

/// Writes everything in a scan file except for the images, and returns where those go. The geometry is stored as
/// `orbit` if that is given, and as vectors otherwise. An orbit that has `shifts`, or is no plain circle, is
/// stored in both ways. Throws InputError if the disk cannot hold the images.
ScanArrays lay_out_scan(const PendingFile& file, const Geometry& geometry,
                        const std::optional<CircularOrbit>& orbit, const ScanImages& images,
                        const Json& record = {}, const Shifts& shifts = {});

}  // namespace ctrecon
