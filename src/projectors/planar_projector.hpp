#pragma once

#include "projectors/planar.hpp"

namespace ctrecon {

/// Projects a batch of 2D slices by Joseph's or Siddon's method, or applies the matched adjoint.
class PlanarProjector final : public PlanarOperation {
 public:
  /// Returns whether the detector has one row and the grid one slice, all rays run in the middle plane of that
  /// slice, and the slice lies wholly ahead of each source.
  static bool serves(const Geometry& geometry, const Grid& grid, Model model);

  PlanarProjector(const Geometry& geometry, const Grid& grid, Model model, bool is_projection, Index batch);

  /// Makes the operation take these views of the scan, or all views if the list is empty. Returns false if it took
  /// them already.
  bool select(std::span<const Index> views);

  std::vector<std::span<const std::byte>> tables() const override { return {std::as_bytes(std::span(all_views_))}; }
  Index scratch_quads(const Buffers& buffers) const override;
  void add(const Step& step, const PlanarWork& work) const override;

 private:
  PlanarViews listed(Range views, const PlanarWork& work) const;
  template <Model kModel>
  void project(const Step& step, const PlanarWork& work) const;
  template <Model kModel>
  void backproject(const Step& step, const PlanarWork& work) const;

  RayFrame frame_{};
  Model model_;
  std::vector<PlanarView> all_views_;
  /// For each view in use, its number in the scan.
  std::vector<int> numbers_;
};

}  // namespace ctrecon
