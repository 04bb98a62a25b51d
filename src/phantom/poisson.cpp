#include "phantom/poisson.hpp"

#include <cmath>
#include <numbers>

namespace ctrecon {
namespace {

/// The output function of the SplitMix64 generator (Steele, Lea and Flood 2014).
std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

/// Returns log(mean^k exp(-mean) / k!). It avoids std::lgamma, which writes to a global and so is not thread-safe.
double log_probability(double k, double mean) {
  if (k < 10) {
    double ratio = 1;
    for (int i = 1; i <= k; ++i) ratio *= mean / i;
    return std::log(ratio) - mean;
  }
  // This is Stirling's series. The first term that is left out is below 1e-8.
  return k * std::log(mean / k) + k - mean - 0.5 * std::log(2 * std::numbers::pi * k) -
         (1 - 1 / (30 * k * k)) / (12 * k);
}

}  // namespace

PoissonSampler::PoissonSampler(std::uint64_t seed, std::uint64_t stream)
    : state_(scramble(scramble(seed) + stream)) {}

double PoissonSampler::operator()(double mean) { return mean < 10 ? by_inversion(mean) : by_rejection(mean); }

double PoissonSampler::uniform() {
  state_ += 0x9e3779b97f4a7c15;
  return (static_cast<double>(static_cast<std::int64_t>(scramble(state_) >> 12)) + 0.5) * 0x1p-52;
}

double PoissonSampler::by_inversion(double mean) {
  double rest = uniform();
  double probability = std::exp(-mean);
  double k = 0;
  while (rest > probability && probability > 0) {
    rest -= probability;
    probability *= mean / ++k;
  }
  return k;
}

/// Uses transformed rejection with squeeze (PTRS; Hoermann 1993), which is exact for means of 10 and more.
double PoissonSampler::by_rejection(double mean) {
  const double b = 0.931 + 2.53 * std::sqrt(mean);
  const double a = -0.059 + 0.02483 * b;
  const double surely_accepted = 0.9277 - 3.6224 / (b - 2);
  while (true) {
    const double u = uniform() - 0.5;
    const double v = uniform();
    const double to_edge = 0.5 - std::abs(u);
    const double k = std::floor((2 * a / to_edge + b) * u + mean + 0.43);
    if (to_edge >= 0.07 && v <= surely_accepted) return k;
    if (k < 0) continue;
    const double hat = (1.1239 + 1.1328 / (b - 3.4)) / (a / (to_edge * to_edge) + b);
    if (std::log(v * hat) <= log_probability(k, mean)) return k;
  }
}

}  // namespace ctrecon
