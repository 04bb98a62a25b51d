#pragma once

#include "fdk/tables.hpp"
#include "projectors/planar.hpp"

namespace ctrecon {

/// Reconstructs a batch of 2D slices by FDK in its linear form, or applies the transpose. Unlike FdkOperation, it
/// neither repairs nor counts samples that are not finite.
class PlanarFdk final : public PlanarOperation {
 public:
  /// Returns whether the tables are those of a fan beam or a parallel beam in 2D, with a flat detector.
  static bool serves(const FdkTables& tables);

  PlanarFdk(FdkTables tables, bool is_transposed, Index batch);

  std::vector<std::span<const std::byte>> tables() const override;
  Index scratch_quads(const Buffers& buffers) const override;
  void add(const Step& step, const PlanarWork& work) const override;

 private:
  InterleavedRows rows_at(Quad* values, Range columns, Range views, const PlanarWork& work) const;
  /// Returns the number of views whose filtered rows the transpose holds at once.
  Index views_at_once(const Buffers& buffers) const;
  void reconstruct(const Step& step, const PlanarWork& work) const;
  void transpose(const Step& step, const PlanarWork& work) const;

  FdkTables fdk_;
  std::vector<WeightedView> views_;
  std::vector<VoxelSpan> kept_;
  std::vector<float> response_;
};

}  // namespace ctrecon
