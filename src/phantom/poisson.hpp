#pragma once

#include <cstdint>

namespace ctrecon {

/// Draws Poisson variates. The mean may change with every draw, and the cost of a draw does not grow with it.
/// Unlike std::poisson_distribution, it gives the same numbers with every standard library.
class PoissonSampler {
 public:
  /// Each `stream` of a seed is an independent sequence.
  PoissonSampler(std::uint64_t seed, std::uint64_t stream);

  /// Returns a whole number. `mean` must be finite and not negative.
  double operator()(double mean);

 private:
  /// Returns a uniform variate in the open interval (0, 1).
  double uniform();
  double by_inversion(double mean);
  double by_rejection(double mean);

  std::uint64_t state_;
};

}  // namespace ctrecon
