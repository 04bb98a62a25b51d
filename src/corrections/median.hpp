#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace ctrecon {

/// The median of the absolute value of a Gaussian variable, in standard deviations.
inline constexpr double kMedianPerDeviation = 0.6745;

/// Returns the median, which for an even count is the upper of the two middle values. It reorders the values, of
/// which there must be at least one.
inline float median(std::vector<float>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// Returns the value that this fraction of the others does not exceed. It reorders the values as median() does.
inline float quantile(std::vector<float>& values, double fraction) {
  const auto at = values.begin() + std::lround(fraction * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

}  // namespace ctrecon
