// A beam only hardens along a ray, so the correction's second derivative is never negative. A free cubic often
// breaks that rule just beyond the data, and then falls for the longer rays in rows that were not sampled. The
// curves here are the quartics whose second derivative is 2 c2 (1 - p / q)^2. It fades toward p = q, as the beam
// becomes nearly monochromatic, and an infinite q gives the quadratic.

#include "calibration/hardening_curve.hpp"

#include <algorithm>
#include <cmath>

namespace ctrecon::hardening {
namespace {

/// A fading bend stays below p^2 up to p = 4 q. This least q therefore keeps it tame over all the line integrals
/// that a 16-bit detector can measure.
constexpr double kLeastFadingLength = 3;
/// Slices often show c2 well and q poorly. This q, which suits a filtered tube, is kept unless the quadratic is as
/// flat, or another q leaves less than the following share of the unevenness.
constexpr double kUsualFadingLength = 8;
constexpr double kShareToLeaveUsual = 0.95;
/// The search takes this many steps in 1 / q.
constexpr int kBendSteps = 16;

/// Returns the factors of p^2, p^3 and p^4 for c2 = 1. `rate` is 1 / q.
Curve fading_bend(double rate) { return {0, 1, -2 * rate / 3, rate * rate / 6}; }

/// Returns the flattest curve p + c2 bend(p) with c2 >= 0. The unevenness is a ratio of a quadratic form to the
/// square of a linear one, so it has only one stationary point along that line.
Curve flattest_along(const Curve& bend, const Unevenness& unevenness) {
  const Curve line = identity_curve();
  // Adding this combination changes the shading, but not the object's mean value.
  const double share = unevenness.means.dot(bend) / unevenness.means.dot(line);
  const Curve shading = bend - share * line;
  const double amount = -line.dot(unevenness.covariance * shading) / shading.dot(unevenness.covariance * shading);
  const double linear = 1 - amount * share;
  if (!(amount > 0 && linear > 0)) return identity_curve();
  return line + amount / linear * bend;
}

}  // namespace

double value_at(const Curve& curve, double p) {
  return p * (curve[0] + p * (curve[1] + p * (curve[2] + p * curve[3])));
}

double slope_at(const Curve& curve, double p) {
  return curve[0] + p * (2 * curve[1] + p * (3 * curve[2] + p * 4 * curve[3]));
}

double Unevenness::of(const Curve& curve) const {
  return std::sqrt(std::max(curve.dot(covariance * curve), 0.0)) / std::abs(means.dot(curve));
}

Curve flattest_curve(const Unevenness& unevenness, double longest) {
  Curve best = flattest_along(fading_bend(1 / std::max(kUsualFadingLength, longest)), unevenness);
  const Curve quadratic = flattest_along(fading_bend(0), unevenness);
  if (unevenness.of(quadratic) <= unevenness.of(best)) best = quadratic;
  double least = kShareToLeaveUsual * unevenness.of(best);
  for (int step = 1; step <= kBendSteps; ++step) {
    const double rate = step / (kBendSteps * std::max(kLeastFadingLength, longest));
    const Curve curve = flattest_along(fading_bend(rate), unevenness);
    if (const double left = unevenness.of(curve); left < least) {
      least = left;
      best = curve;
    }
  }
  return best;
}

std::vector<double> rounded_factors(const Curve& curve) {
  std::vector<double> factors(kPowers);
  for (int power = 0; power < kPowers; ++power) {
    if (curve[power] == 0) continue;
    // Dividing by an exact power of ten gives the same number as parsing the printed digits.
    const double scale = std::pow(10, std::max(2 - std::floor(std::log10(std::abs(curve[power]))), 0.0));
    factors[power] = std::round(curve[power] * scale) / scale;
  }
  while (factors.back() == 0) factors.pop_back();
  return factors;
}

}  // namespace ctrecon::hardening
