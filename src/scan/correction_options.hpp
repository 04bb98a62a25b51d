#pragma once

// Checks the options of the corrections, and says what they mean for one scan. Nothing here reads a pixel.

#include "scan/scan_contents.hpp"

namespace ctrecon {

/// Throws InputError if a correction has a value out of range, or cannot apply to this scan. The scan's geometry
/// must still be that of the unbinned detector.
void check_corrections(const ScanContents& scan);

/// Returns the pixels of `open_beam_region`. Throws InputError if they do not lie on the detector.
Box open_beam_box(const ScanContents& scan);

/// The corrections that are to be estimated from the frames.
struct WantedEstimates {
  WantedEstimates() = default;
  explicit WantedEstimates(const Corrections& options);

  bool any() const { return outliers || rings || beam_hardening || metal; }

  bool outliers = false;
  bool rings = false;
  bool beam_hardening = false;
  /// Metal must be found even if its threshold is given.
  bool metal = false;
};

/// The decay length of Paganin's filter, in the pixels of a detector.
struct PhaseLengths {
  double in_columns;
  double in_rows;
};

/// Throws InputError if the options and the geometry give no distance of propagation.
PhaseLengths phase_lengths(const Corrections& options, const Geometry& geometry);

}  // namespace ctrecon
