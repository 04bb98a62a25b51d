#pragma once

// The footprint projector and its matched adjoint, as the planner and both back ends see them. The mathematics is
// in geometry/voxel_shadow.hpp.

#include <functional>

#include "corrections/stages/resampling.hpp"
#include "geometry/footprints.hpp"
#include "projectors/bricks.hpp"
#include "projectors/footprint_batch.hpp"

namespace ctrecon {

/// The CPU's vector loads may reach this many values past the end of a buffer of running sums.
inline constexpr Index kRunningSumPadding = 64;

/// Some pixels of a step that a back end handles at once.
struct DetectorPiece {
  Box pixels;
  /// The upright pixels through which the voxels reach them. Their ColumnLayout fits the scratch space.
  Box upright;
  /// The voxels that may cast a shadow on them.
  Box voxels;
};

/// The base of the footprint projection and its adjoint. Buffers::scratch counts the values of a ColumnLayout.
struct FootprintOperation : BrickOperation {
  /// Throws InputError for a scan that the model cannot serve.
  FootprintOperation(const Geometry& geometry, const Grid& grid);

  /// Returns Rates::relative_speed, which needs no geometry.
  static double relative_speed(const Device& device) { return device.gpu ? 1.3 : 0.4; }
  Rates rates(const Device& device) const final;

  bool resamples() const { return shadows.front().map.has_value(); }
  /// Returns the bytes of the dense array of upright pixels that resampling needs, or 0 without resampling.
  Index upright_bytes(const Buffers& buffers) const { return resamples() ? buffers.scratch * kFloatBytes : 0; }

  /// Returns a box that holds all pixels of `within` in which the voxels have a weight.
  Box pixels_met(const Box& voxels, const Box& within) const;
  /// Returns a box that holds all voxels of `within` that have a weight in the pixels.
  Box voxels_met(const Box& pixels, const Box& within) const;
  /// Cuts the pixels that the voxels meet into pieces that fit the scratch space.
  std::vector<DetectorPiece> pieces_of(const Box& pixels, const Box& voxels, const Buffers& buffers) const;
  FootprintBatch footprints_of(const DetectorPiece& piece) const;
  SecantBatch secants_of(const DetectorPiece& piece) const;
  /// Calls `run` with a box of one view and with the resampling from `input` to `output`, once for each group of
  /// the output's views that can be resampled together.
  void for_each_resampling(const Block<const float>& input, const Block<float>& output,
                           const std::function<void(const Box&, const Resampling&)>& run) const;

  std::vector<ShadowedView> shadows;
  Eigen::Vector3d voxel_size;

 protected:
  /// Returns the scratch space that takes pixels of this shape in one piece, unless that would exceed `most`.
  Index scratch_for(const Shape& pixels, Index most) const;

 private:
  Box upright_pixels(const Box& pixels) const;

  /// In any subset of the views, a real pixel needs at most `least_window_` upright columns and rows, and
  /// each further real column or row needs at most `growth_` more of each.
  Eigen::Array2d least_window_{1, 1};
  Eigen::Array22d growth_ = Eigen::Matrix2d::Identity();
  Eigen::Array2d whole_window_{1, 1};
};

/// Projects a volume. A part owns pixels, and takes the voxels whose shadows fall on them.
struct FootprintForward final : FootprintOperation {
  FootprintForward(const Geometry& geometry, const Grid& grid);

  /// Returns the size of the buffer in which the CPU keeps the running sums of a brick along z.
  static Index running_sum_bytes(const Buffers& buffers);
  /// Returns the size of the buffer in which a GPU finds the scale of its fixed-point sums.
  static Index peak_bytes(const Buffers& buffers);

  Part part_of(const Box& pixels) const override { return {pixels, voxels_met(pixels, volume)}; }
  Box output_met(const Box& voxels) const override { return pixels_met(voxels, scan); }
  void size_steps(const Job& job, const Budget& budget, Buffers& buffers) const override;
  InputBytes input_bytes(const Job& job, const Device& device, const Buffers& buffers) const override;
};

/// Applies the transpose of a FootprintForward. A part owns voxels, and takes the pixels that their shadows meet.
struct FootprintAdjoint final : FootprintOperation {
  using FootprintOperation::FootprintOperation;

  /// Returns the size of the buffer for the running sums along the detector's columns.
  static Index running_sum_bytes(const Device& device, const Buffers& buffers);

  Part part_of(const Box& voxels) const override { return {voxels, pixels_met(voxels, scan)}; }
  void size_steps(const Job& job, const Budget& budget, Buffers& buffers) const override;
  InputBytes input_bytes(const Job& job, const Device& device, const Buffers& buffers) const override;
  double load(const Box& voxels, int kernel) const override;
};

}  // namespace ctrecon
