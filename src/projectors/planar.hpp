#pragma once

#include <functional>
#include <span>

#include "engine/step.hpp"
#include "geometry/tracing.hpp"
#include "projectors/bricks.hpp"
#include "projectors/planar_functions.hpp"

namespace ctrecon {

/// Returns whether a PlanarOperation can serve a scan. The detector must have one row and the grid one slice, all
/// rays must run in the middle plane of that slice, and the slice must lie wholly ahead of each source.
bool is_planar(const Geometry& geometry, const Grid& grid, Model model);

/// Projects a batch of 2D slices by Joseph's or Siddon's method, or applies the matched adjoint.
///
/// The z of both arrays counts the slices of the batch, so the sinograms are [slice][view][column]. A split along z
/// therefore gives each device whole slices, and no device needs another's input.
struct PlanarOperation final : BrickOperation {
  /// Calls a function for each element of an array of this shape. Returns false if the run has failed.
  using Run = std::function<bool(const Shape& elements, const PlanarFunction& function)>;

  /// The buffers are made for `batch` slices, and also serve fewer.
  PlanarOperation(const Geometry& geometry, const Grid& grid, Model model, bool is_forward, Index batch);

  /// Makes the operation take this many slices, and these views of the scan, or all views if the list is empty.
  void select(Index batch, std::span<const Index> views);

  Part part_of(const Box& output) const override { return {output, {input().x, input().y, output.z}}; }
  void size_steps(const Job& job, const Budget& budget, Buffers& buffers) const override;
  InputBytes input_bytes(const Job& job, const Device& device, const Buffers& buffers) const override;
  Rates rates(const Device& device) const override;

  /// Returns the size of the buffer that holds one brick in interleaved form.
  Index interleaved_bytes(const Buffers& buffers) const;
  /// Adds a step's input to its output. `interleaved` is that buffer, and `views` is `all_views` on the device.
  void add(const Step& step, void* interleaved, const PlanarView* views, const Run& run) const;

  RayFrame frame{};
  Model model;
  std::vector<PlanarView> all_views;

 private:
  PlanarViews listed(Range views, const PlanarView* on_device) const;
  void project(const Step& step, void* interleaved, const PlanarView* views, const Run& run) const;
  void backproject(const Step& step, void* interleaved, const PlanarView* views, const Run& run) const;

  /// For each view in use, its number in the scan.
  std::vector<int> numbers_;
};

}  // namespace ctrecon
