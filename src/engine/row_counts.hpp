#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "engine/step.hpp"

namespace ctrecon {

/// Counts how many passes over all views a device has begun for each detector row.
class RowPasses {
 public:
  explicit RowPasses(Index rows) : passes_(rows) {}

  void note(const Step& step) {
    for (Index row = step.part.rows.begin; row < step.part.rows.end && step.box.z.begin == 0; ++row) ++passes_[row];
  }
  /// Returns the counts, and resets them to 0.
  std::vector<Index> take() { return std::exchange(passes_, std::vector<Index>(passes_.size())); }

 private:
  std::vector<Index> passes_;
};

/// Counts samples of some kind, such as repaired ones, in each detector row over all views. Several parts may read
/// the same row, so their counts cannot simply be added.
class RowCounts {
 public:
  RowCounts() = default;
  /// `sums` holds each row's count, summed over the number of passes that `passes` gives for the row.
  RowCounts(std::span<const unsigned long long> sums, std::span<const Index> passes) : counts_(sums.size()) {
    for (std::size_t row = 0; row < sums.size(); ++row)
      counts_[row] = static_cast<Index>(sums[row]) / std::max<Index>(passes[row], 1);
  }

  /// Keeps the greater count of each row, because a pass that was cut short has counted too few.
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
