#pragma once

#include <algorithm>
#include <vector>

namespace ctrecon {

/// The upper of two in the middle. It reorders the values, of which there must be some.
inline float median(std::vector<float>& values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace ctrecon
