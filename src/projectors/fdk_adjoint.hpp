#pragma once

// The transpose of FDK. Without the extension of rows, FDK is a chain of linear maps:
//
//     volume = mask * backprojection * ramp filter * pixel weights * resampling stages * line integrals
//
// The transpose applies the transposes of these maps in the opposite order. The mask, the filter and the weights
// are symmetric, so they are their own transposes.

#include "corrections/stages/stage.hpp"
#include "engine/step.hpp"
#include "fdk/linear_tables.hpp"
#include "fdk/tables.hpp"
#include "projectors/bricks.hpp"

namespace ctrecon {

/// The steps of FDK's transpose that each back end does in its own way. All memory lies on the device.
class FdkAdjointDevice {
 public:
  virtual ~FdkAdjointDevice() = default;

  /// Returns one of FdkAdjoint::planes() buffers, each of which has FdkAdjoint::plane_values() floats.
  virtual float* plane(Index number) = 0;
  /// Returns the values of one of FdkAdjoint::stage_tables.
  virtual const float* stage_table(std::size_t number) = 0;
  virtual void clear(float* values, Index count) = 0;
  virtual void run(const Box& box, const RowFunction& function) = 0;
  /// Projects the step's masked voxels with the weights of FDK's backprojection, filters and weights the rows, and
  /// adds the result to `output`, which is a box of the virtual detector's frames. It may overwrite plane 0.
  virtual void project_and_filter(const Step& step, const Block<float>& output) = 0;
};

/// A part owns pixels, and a step is a brick of voxels. Buffers::scratch counts the views that are computed at
/// once.
struct FdkAdjoint final : BrickOperation {
  /// `shape` is that of the scan, before any resampling.
  FdkAdjoint(FdkTables of_fdk, const Shape& shape);

  Part part_of(const Box& pixels) const override;
  void size_steps(const Job& job, const Budget& budget, Buffers& buffers) const override;
  InputBytes input_bytes(const Job& job, const Device& device, const Buffers& buffers) const override;
  Index host_bytes() const override { return std::ssize(kept) * Index{sizeof(VoxelSpan)}; }
  Rates rates(const Device& /*device*/) const override { return {.relative_speed = 0.1, .seconds_per_step = 1e-4}; }

  /// Returns the number of threads that a CPU uses. Each needs a view of its own.
  static Index threads_on(const Device& device, const Buffers& buffers) {
    return std::min(device.processors, buffers.scratch);
  }
  Index planes() const { return 1 + std::ssize(tables.resampling); }
  Index plane_values(const Buffers& buffers) const;
  /// Adds the transpose of FDK, applied to a step's voxels, to the step's pixels.
  void add(const Step& step, const Buffers& buffers, FdkAdjointDevice& device, const Pace& pace) const;

  FdkTables tables;
  std::vector<WeightedView> weighted_views;
  std::vector<VoxelSpan> kept;
  /// The tables of all resampling stages, in the order of the stages.
  std::vector<Table> stage_tables;

 private:
  /// Returns whole frames of the virtual detector.
  Box frames(Range views) const {
    return {tables.perspective.detector_columns, tables.perspective.detector_rows, views};
  }
  /// Returns the filtered views whose values the resampling stages take from these views of the scan.
  Range filtered_views(Range views) const;
  void add_through_stages(const Step& step, Range views, FdkAdjointDevice& device) const;
};

}  // namespace ctrecon
