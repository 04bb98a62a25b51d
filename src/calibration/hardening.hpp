#pragma once

// Estimates the polynomial that corrects beam hardening, by empirical cupping correction (Kachelriess, Sourbelle
// and Kalender, 2006). FDK is linear, so a slice of c1 p + c2 p^2 + ... is the same mix of the slices of p, p^2 and
// so on. The estimate is the mix in which the regions between edges are flattest.

#include <string>
#include <vector>

#include "base/stop_token.hpp"
#include "base/units.hpp"
#include "corrections/reduction.hpp"

namespace ctrecon {

/// The host memory that the fit takes for its slices and for FDK's buffers, beside two arrays of the copy's size.
inline constexpr Index kHardeningBytes = 16 * kMiB;

struct HardeningFit {
  /// The factors of p, p^2 and so on, rounded for printing. The first is 1, and the polynomial rises for every
  /// p >= 0. There are none if the data do not support a correction.
  std::vector<double> coefficients;
  /// A clause for the user, which says how much flatter the slices become, or why nothing is changed.
  std::string finding;
};

/// Chooses the copy that find_beam_hardening() needs: a band of rows about the plane of the orbit. The center
/// column and the roll need not be calibrated yet.
Reduction reduction_for_hardening(const Geometry& geometry);

HardeningFit find_beam_hardening(const ReducedScan& copy, const StopToken& stop);

}  // namespace ctrecon
