#pragma once

// The ray-driven projectors of Joseph (1982) and Siddon (1985), and their matched adjoints, as the planner sees
// them. The mathematics of a ray is in geometry/ray.hpp and geometry/stencil.hpp.

#include "ctrecon/run.hpp"
#include "geometry/tracing.hpp"
#include "projectors/bricks.hpp"

namespace ctrecon {

/// One launch of the adjoint takes at most this many views, as their rays must fit the 4 KB of a CUDA kernel's
/// parameters.
inline constexpr Index kMaxAdjointViews = 32;

/// The base of a ray-driven projection and its adjoint. The model is `interpolated` or `siddon`.
struct RayDrivenOperation : BrickOperation {
  RayDrivenOperation(const Geometry& geometry, const Grid& grid, Model model, Precision precision);

  /// Returns a box that holds all pixels whose rays meet the voxels.
  Box pixels_met(const Box& voxels) const;

  Tracing tracing;
  Model model;
  Precision precision;
};

/// Projects a volume. A part owns pixels, and takes the voxels that their rays meet.
struct ForwardOperation final : RayDrivenOperation {
  ForwardOperation(const Geometry& geometry, const Grid& grid, Model model, Precision precision);

  /// Returns Rates::relative_speed for the interpolated model, which needs no geometry.
  static double relative_speed(const Device& device) { return device.gpu ? 0.8 : 0.35; }
  /// Returns the extent of the GPU texture whose layers are a brick's slices along `axis`.
  static TextureExtent slices_along(int axis, const Buffers& buffers);
  /// Returns whether a device may follow the rays in bundles, and so needs their table; see projectors/bundles.hpp.
  bool may_bundle(const Device& device, const Buffers& buffers) const;

  Part part_of(const Box& pixels) const override;
  Box output_met(const Box& voxels) const override { return pixels_met(voxels); }
  void size_steps(const Job& job, const Budget& budget, Buffers& buffers) const override;
  InputBytes input_bytes(const Job& job, const Device& device, const Buffers& buffers) const override;
  Rates rates(const Device& device) const override;
};

/// Applies the transpose of a ForwardOperation. A part owns voxels, and takes the pixels whose rays meet them.
struct AdjointOperation final : RayDrivenOperation {
  using RayDrivenOperation::RayDrivenOperation;

  /// Returns Rates::relative_speed for the interpolated model, which needs no geometry.
  static double relative_speed(const Device& device) { return device.gpu ? 0.4 : 0.25; }
  /// Returns the size of the buffer in which a GPU sets up the rays of one step.
  static Index ray_bytes(const Buffers& buffers);

  Part part_of(const Box& voxels) const override { return {voxels, pixels_met(voxels)}; }
  void size_steps(const Job& job, const Budget& budget, Buffers& buffers) const override;
  InputBytes input_bytes(const Job& job, const Device& device, const Buffers& buffers) const override;
  Rates rates(const Device& device) const override;
  double load(const Box& voxels, int kernel) const override;
};

}  // namespace ctrecon
