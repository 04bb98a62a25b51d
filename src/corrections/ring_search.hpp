#pragma once

#include <optional>

#include "corrections/sampled_pass.hpp"

namespace ctrecon {

/// Estimates the tables that remove rings, from each pixel's means over arcs of views. Each detector row is judged
/// on its own, so the rows can be taken in bands that fit the memory, and no row depends on which others are asked
/// for.
class RingSearch {
 public:
  /// `scan` must deliver the frames as they reach the stage of rings, and must outlive this object. With a `width`,
  /// the search finds rings up to so many pixels wide. Without one, it finds all stripes that stand out. The means
  /// of one band take at most about `bytes`.
  RingSearch(const CorrectedSource& scan, Range rows, std::optional<Index> width, Index bytes);

  /// Returns the reduction for the first band, so that it can share a pass with other estimates.
  Reduction first_band() const { return band_from(rows_.begin); }
  /// Reads the copy for first_band() into `means`, unless they have its size and so hold it already.
  void read_first_band(std::vector<float>& means, const StopToken& stop) const;
  /// Returns the tables, which are 0 beyond the given rows. `first_means` is the copy for first_band(), or is empty
  /// if that has not been read yet.
  RingTables find(const Geometry& geometry, std::vector<float> first_means, const StopToken& stop) const;

 private:
  Reduction band_from(Index row) const;
  /// Returns one row's means as [arc, column], for the number of arcs that the method takes.
  std::vector<float> arcs_of_row(const std::vector<float>& means, const Reduction& band, Index row) const;

  const CorrectedSource& scan_;
  Range rows_;
  std::optional<Index> width_;
  std::vector<Index> views_;
  Index arcs_;
  Index band_rows_;
};

}  // namespace ctrecon
