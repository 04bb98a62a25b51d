#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "engine/bad_samples.hpp"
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

/// Counts the bad samples in each detector row over all views. Several parts may read the same row, so their counts
/// cannot simply be added.
class RowCounts {
 public:
  RowCounts() = default;
  /// `sums` holds each row's counts, summed over the number of passes that `passes` gives for the row.
  RowCounts(std::span<const BadSamples> sums, std::span<const Index> passes) : rows_(sums.size()) {
    for (std::size_t row = 0; row < sums.size(); ++row) {
      if (passes[row] == 0) continue;
      for (Index& count : rows_[row].emplace(sums[row]).by_kind) count /= passes[row];
    }
  }

  /// Keeps the greater counts of each row, because a pass that was cut short has counted too few.
  void merge(const RowCounts& other) {
    rows_.resize(std::max(rows_.size(), other.rows_.size()));
    for (std::size_t row = 0; row < other.rows_.size(); ++row) {
      const std::optional<BadSamples>& theirs = other.rows_[row];
      if (!theirs) continue;
      BadSamples greater = rows_[row].value_or(BadSamples{});
      for (int kind = 0; kind < kBadSampleKinds; ++kind)
        greater.by_kind[kind] = std::max(greater.by_kind[kind], theirs->by_kind[kind]);
      rows_[row] = greater;
    }
  }
  BadSamples total() const {
    BadSamples sum;
    for (const std::optional<BadSamples>& row : rows_) sum += row.value_or(BadSamples{});
    return sum;
  }
  Index rows_read() const { return std::ranges::count_if(rows_, &std::optional<BadSamples>::has_value); }

 private:
  /// A row that was not read has no counts.
  std::vector<std::optional<BadSamples>> rows_;
};

}  // namespace ctrecon
