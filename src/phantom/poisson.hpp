#pragma once

#include <cstdint>

namespace ctrecon {

/// Poisson variates whose mean may change with every draw, at a constant cost each. Unlike those of
/// std::poisson_distribution, they are the same with every standard library.
class PoissonSampler {
 public:
  /// Each `stream` of a seed is an independent sequence.
  PoissonSampler(std::uint64_t seed, std::uint64_t stream);

  /// A whole number, for a finite `mean` that is not negative.
  double operator()(double mean);

 private:
  /// In (0, 1).
  double uniform();
  double by_inversion(double mean);
  double by_rejection(double mean);

  std::uint64_t state_;
};

}  // namespace ctrecon
