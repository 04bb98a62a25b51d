#pragma once

#include <numeric>
#include <vector>

#include "ctrecon/vector.hpp"
#include "geometry/view_lists.hpp"

namespace ctrecon::solvers {

/// Returns n subsets, each of every n-th view. The first views of consecutive subsets are about 0.618 n apart (the
/// golden ratio), so that each subset sees other directions than the ones just before it.
inline std::vector<ViewList> ordered_subsets(const ViewList& views, Index n) {
  Index stride = n * 618 / 1000;
  while (std::gcd(stride, n) != 1) ++stride;
  std::vector<ViewList> subsets(n);
  for (Index s = 0; s < n; ++s) {
    for (Index i = s * stride % n; i < std::ssize(views); i += n) subsets[s].push_back(views[i]);
  }
  return subsets;
}

/// Copies the listed views of a scan, one after another.
inline void gather(ArrayView to, ConstArrayView scan, const ViewList& views) {
  for (Index i = 0; i < std::ssize(views); ++i) assign(to.slab(i), scan.slab(views[i]));
}

}  // namespace ctrecon::solvers
