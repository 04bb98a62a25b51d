#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "engine/bad_samples.hpp"
#include "engine/step.hpp"

namespace ctrecon {

/// Counts how many passes over all views a device has begun for each detector row.
class RowPasses {
 public:
  explicit RowPasses(const Box& scan) : views_(scan.z.size()), passes_(scan.y.size()) {}

  void note(const Step& step) {
    if (step.box.z.begin != step.part.input.z.begin) return;
    for (Index row = step.part.rows.begin; row < step.part.rows.end; ++row)
      passes_[row] += static_cast<double>(step.part.input.z.size()) / static_cast<double>(views_);
  }
  /// Returns the counts, and resets them to 0.
  std::vector<double> take() { return std::exchange(passes_, std::vector<double>(passes_.size())); }

 private:
  Index views_;
  std::vector<double> passes_;
};

/// Counts the bad samples in each detector row over all views. Several parts may read the same row, so their counts
/// cannot simply be added.
class RowCounts {
 public:
  RowCounts() = default;
  /// `sums` holds each row's counts, summed over the number of passes that `passes` gives for the row. A device
  /// that took only some of the views has made a fraction of a pass.
  RowCounts(std::vector<BadSamples> sums, std::vector<double> passes)
      : rows_(std::move(sums)), passes_(std::move(passes)) {
    for (std::size_t row = 0; row < rows_.size(); ++row) reduce_to_one_pass(row);
  }

  /// Adds fractions of a pass. Otherwise it keeps the greater counts of each row, because a pass that was cut short
  /// has counted too few.
  void merge(const RowCounts& other) {
    rows_.resize(std::max(rows_.size(), other.rows_.size()));
    passes_.resize(rows_.size());
    for (std::size_t row = 0; row < other.rows_.size(); ++row) {
      const bool adds = passes_[row] < 1 && other.passes_[row] < 1;
      for (int kind = 0; kind < kBadSampleKinds; ++kind) {
        Index& count = rows_[row].by_kind[kind];
        count = adds ? count + other.rows_[row].by_kind[kind] : std::max(count, other.rows_[row].by_kind[kind]);
      }
      passes_[row] = adds ? passes_[row] + other.passes_[row] : 1;
      reduce_to_one_pass(row);
    }
  }
  const std::vector<BadSamples>& rows() const { return rows_; }

 private:
  void reduce_to_one_pass(std::size_t row) {
    if (passes_[row] <= 1) return;
    for (Index& count : rows_[row].by_kind) count = std::llround(static_cast<double>(count) / passes_[row]);
    passes_[row] = 1;
  }

  std::vector<BadSamples> rows_;
  std::vector<double> passes_;
};

}  // namespace ctrecon
