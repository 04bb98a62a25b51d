// Opens a scan of beads, whose distances are not known yet, and calibrates the scanner from it.

#include <cmath>

#include "base/if_readable.hpp"
#include "base/notice.hpp"
#include "calibration/beads.hpp"
#include "calibration/estimates.hpp"
#include "ctrecon/scan_calibration.hpp"
#include "jobs/stack_opening.hpp"

namespace ctrecon {
namespace {

/// Returns the options without what needs a known geometry.
ScanOptions without_geometry_estimates(ScanOptions options) {
  Corrections& corrections = options.corrections;
  options.find_axis = options.find_motion = false;
  corrections = without_estimates(corrections);
  corrections.paganin = corrections.energy = corrections.propagation = std::nullopt;
  return options;
}

BeadCalibration beads_in(const ScanSource& source, double spacing, const ScanOptions& options) {
  if (!(std::isfinite(spacing) && spacing > 0)) {
    throw InputError(
        "the spacing of the beads must be positive; give the distance between the centers of two "
        "neighbours, in mm");
  }
  ScanOptions own = without_geometry_estimates(options);
  // Vectors and parallel beams refuse distances, and the user must get the reason for beads and not for those.
  ScanOptions quiet = own;
  quiet.on_notice = drop_notice;
  if (const std::optional<Scan> as_given = if_readable([&] { return ScanOpening(source, quiet).as_given(); }))
    check_orbit_for_beads(ScanContents::of(*as_given));
  // The fit does not start from these distances. They only pass the checks of any detector without a warning.
  own.source_to_axis = 1e4;
  own.source_to_detector = 1.1e4;
  return calibrate_from_beads(StackOpening(source, own).measured(), spacing, own);
}

}  // namespace

BeadCalibration calibrate_beads(const std::filesystem::path& path, double spacing, const ScanOptions& options) {
  return beads_in(path, spacing, options);
}

BeadCalibration calibrate_beads(const ScanInMemory& arrays, double spacing, const ScanOptions& options) {
  return beads_in(arrays, spacing, options);
}

}  // namespace ctrecon
