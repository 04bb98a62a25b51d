#pragma once

// The polynomials among which the estimate of beam hardening chooses.

#include <Eigen/Core>
#include <vector>

namespace ctrecon::hardening {

inline constexpr int kPowers = 4;

/// The factors of p, p^2, p^3 and p^4.
using Curve = Eigen::Matrix<double, kPowers, 1>;

inline Curve identity_curve() { return Curve::Unit(0); }
double value_at(const Curve& curve, double p);
double slope_at(const Curve& curve, double p);

/// Gives the unevenness of the slices as a function of the curve that corrects their line integrals.
struct Unevenness {
  /// Returns the RMS deviation of the regions from their own levels, as a fraction of the object's mean value.
  double of(const Curve& curve) const;

  /// The covariance of the slices of the powers, within the regions.
  Eigen::Matrix<double, kPowers, kPowers> covariance = Eigen::Matrix<double, kPowers, kPowers>::Zero();
  /// The object's mean value in the slice of each power.
  Curve means = Curve::Zero();
};

/// Returns the curve with c1 = 1 that leaves the least unevenness, among those that bend upward for all p >= 0.
/// `longest` is the greatest line integral in the slices.
Curve flattest_curve(const Unevenness& unevenness, double longest);

/// Returns the factors with three significant digits, and without zeros at the end.
std::vector<double> rounded_factors(const Curve& curve);

}  // namespace ctrecon::hardening
