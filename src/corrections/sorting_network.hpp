#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "base/box.hpp"

namespace ctrecon {

/// Holds one value for each of several neighbouring columns, which are then processed together in SIMD registers.
using Lanes = Eigen::Array<float, 8, 1>;
inline constexpr Index kLanes = Lanes::SizeAtCompileTime;

inline Lanes load_lanes(const float* first) { return Eigen::Map<const Lanes>(first); }

/// Writes the lanes to the row from `column` on, and leaves out those that lie beyond its end.
inline void store_lanes(const Lanes& lanes, std::span<float> row, Index column) {
  if (column + kLanes <= std::ssize(row))
    Lanes::Map(&row[column]) = lanes;
  else
    std::copy(lanes.data(), lanes.data() + (std::ssize(row) - column), &row[column]);
}

/// Sorts a fixed number of values in each lane, with Batcher's odd-even merge sort, which needs no branches.
class SortingNetwork {
 public:
  explicit SortingNetwork(Index count) {
    for (Index run = 1; run < count; run *= 2)
      for (Index gap = run; gap >= 1; gap /= 2)
        for (Index start = gap % run; start + gap < count; start += 2 * gap)
          for (Index low = start; low < std::min(start + gap, count - gap); ++low)
            if ((low ^ (low + gap)) < 2 * run) pairs_.emplace_back(low, low + gap);
  }

  void sort(std::span<Lanes> values) const {
    for (const auto& [low, high] : pairs_) {
      const Lanes least = values[low].min(values[high]);
      values[high] = values[low].max(values[high]);
      values[low] = least;
    }
  }

  /// Sorts the values and returns their median, which for an even count is the upper of the two middle values.
  Lanes median(std::span<Lanes> values) const {
    sort(values);
    return values[values.size() / 2];
  }

 private:
  std::vector<std::pair<Index, Index>> pairs_;
};

}  // namespace ctrecon
