#pragma once

#include <algorithm>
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
  explicit RowCounts(std::vector<BadSamples> rows) : rows_(std::move(rows)) {}
  /// `sums` holds each row's counts, summed over the number of passes that `passes` gives for the row.
  RowCounts(std::vector<BadSamples> sums, std::span<const Index> passes) : rows_(std::move(sums)) {
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      for (Index& count : rows_[row].by_kind) count /= std::max<Index>(passes[row], 1);
    }
  }

  /// Keeps the greater counts of each row, because a pass that was cut short has counted too few.
  void merge(const RowCounts& other) {
    rows_.resize(std::max(rows_.size(), other.rows_.size()));
    for (std::size_t row = 0; row < other.rows_.size(); ++row) {
      for (int kind = 0; kind < kBadSampleKinds; ++kind)
        rows_[row].by_kind[kind] = std::max(rows_[row].by_kind[kind], other.rows_[row].by_kind[kind]);
    }
  }
  const std::vector<BadSamples>& rows() const { return rows_; }

 private:
  std::vector<BadSamples> rows_;
};

}  // namespace ctrecon
