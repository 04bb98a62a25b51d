#pragma once

#include <algorithm>
#include <vector>

namespace ctrecon {

/// Returns the median, which for an even count is the upper of the two middle values. It reorders the values, of
/// which there must be at least one.
inline float median(std::vector<float>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace ctrecon
