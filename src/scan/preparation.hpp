#pragma once

// Reads the flats, the darks and a few frames before a job's main loop, to learn what the beam was like without the
// object.

#include "base/stop_token.hpp"
#include "corrections/normalization.hpp"
#include "scan/scan_contents.hpp"

namespace ctrecon {

struct Preparation {
  NoticeCallback on_notice{};
  StopToken stop{};
  /// The binned detector rows that the job will read. By default it reads all rows.
  std::optional<Range> rows{};
  /// The job's cap on host buffers in bytes, or 0 to use the cap with which the scan was opened.
  Index host_memory = 0;
  /// Whether the job reconstructs the object, and so needs all of it within the detector.
  bool reconstructs = true;
  /// A job that chooses `in_voxels` must add the metal to its volume.
  MetalReturn metal_return = MetalReturn::in_projections;
  /// If this is set, the search for rings keeps the means of the frames here, or takes them from here if an earlier
  /// search has left them. That search must have had the same frames, corrected alike up to the rings.
  std::vector<float>* ring_means = nullptr;
};

/// The values of an Illumination while they are being measured.
struct MeasuredBeam {
  /// `frames` is the shape of the frames that the images cover.
  Illumination as_tables(const Shape& frames) &&;

  Normalization normalization{};
  std::vector<float> flat_change{};
  std::vector<float> times{};
  std::vector<float> offsets{};
};

/// Returns the beam for the selected frames, and warns of frames that do not fit it.
MeasuredBeam measure_beam(const ScanContents& scan, const Preparation& preparation);

}  // namespace ctrecon
