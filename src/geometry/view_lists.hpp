#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "ctrecon/array.hpp"

namespace ctrecon {

/// Indices into the views of a scan.
using ViewList = std::vector<Index>;

inline ViewList all_views(Index count) {
  ViewList views(count);
  std::iota(views.begin(), views.end(), 0);
  return views;
}

/// Returns up to `most` views that are spread evenly over a scan.
inline ViewList sampled_views(Index count, Index most) {
  ViewList views = all_views(std::min(count, most));
  for (Index& view : views) view = (2 * view + 1) * count / (2 * std::ssize(views));
  return views;
}

}  // namespace ctrecon
