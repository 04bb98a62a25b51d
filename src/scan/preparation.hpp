#pragma once

// Reads the flats, the darks and a few frames before a job's main loop, to learn what the beam was like without the
// object.

#include "base/stop_token.hpp"
#include "corrections/normalization.hpp"
#include "scan/scan_contents.hpp"

namespace ctrecon {

/// The normalization that a scan's flats and darks give, with the notices about them.
struct KeptNormalization {
  std::optional<Normalization> normalization{};
  std::vector<std::string> notices{};
};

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
  /// Each of these, if it is set, keeps a result for later preparations, or holds that of an earlier one. The
  /// earlier one must have had the same frames and flats, and for the means also the same corrections up to the
  /// rings.
  KeptNormalization* normalization = nullptr;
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
