#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "engine/step.hpp"

namespace ctrecon {

/// How often a device has begun to go through each detector row.
class RowPasses {
 public:
  explicit RowPasses(Index rows) : passes_(rows) {}

  void note(const Step& step) {
    for (Index row = step.part.rows.begin; row < step.part.rows.end && step.box.z.begin == 0; ++row) ++passes_[row];
  }
  /// Starts anew.
  std::vector<Index> take() { return std::exchange(passes_, std::vector<Index>(passes_.size())); }

 private:
  std::vector<Index> passes_;
};

/// Counts samples of some kind in each detector row, over all views. Parts share rows, so their counts cannot
/// simply be added.
class RowCounts {
 public:
  RowCounts() = default;
  /// `sums` are over `passes` through each row.
  RowCounts(std::span<const unsigned long long> sums, std::span<const Index> passes) : counts_(sums.size()) {
    for (std::size_t row = 0; row < sums.size(); ++row)
      counts_[row] = static_cast<Index>(sums[row]) / std::max<Index>(passes[row], 1);
  }

  /// A pass that was cut short has counted too few, so the greater count is the right one.
  void merge(const RowCounts& other) {
    counts_.resize(std::max(counts_.size(), other.counts_.size()));
    for (std::size_t row = 0; row < other.counts_.size(); ++row)
      counts_[row] = std::max(counts_[row], other.counts_[row]);
  }
  Index total() const { return std::reduce(counts_.begin(), counts_.end()); }

 private:
  std::vector<Index> counts_;
};

}  // namespace ctrecon
