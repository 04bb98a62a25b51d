#pragma once

#include "ctrecon/run.hpp"
#include "engine/step.hpp"
#include "fdk/kernel.hpp"
#include "fdk/tables.hpp"
#include "plan/job.hpp"

namespace ctrecon {

struct Illumination;

/// Weights and filters rows, and backprojects them voxel by voxel. This is FDK or, with other tables, the unmatched
/// backprojector. A step is a batch of views, each with all the rows and columns that the part needs.
/// Buffers::scratch counts the FFTs that run at once.
struct FdkOperation final : Operation {
  FdkOperation(FdkTables tables, Precision precision);
  /// Throws InputError for a scan that FDK cannot reconstruct.
  FdkOperation(const Geometry& geometry, const Grid& grid, const FdkOptions& options);

  Part part_of(const Box& voxels) const override;
  std::vector<StepInput> steps_of(const Buffers& buffers, const Part& part) const override;
  Index count_steps(const Buffers& buffers, const Box& input) const override;
  int fastest_kernel(const Job& job, const Device& device, const Shape& part) const override;
  KernelTraits kernel_traits(int kernel) const override;
  void size_steps(const Job& job, const Budget& budget, Buffers& buffers) const override;
  InputBytes input_bytes(const Job& job, const Device& device, const Buffers& buffers) const override;
  std::optional<Excess> own_excess(const Device& device, const Buffers& buffers) const override;
  Index host_bytes() const override;
  bool can_hold_steps() const override { return true; }
  Rates rates(const Device& device) const override;
  double load(const Box& voxels, int kernel) const override;

  /// Returns the storage from which the devices take a scan, with the stages of FdkTables::resampling added to its
  /// own. `shape` is that of the scan. A scan that has no stages is first normalized by `illumination`.
  Storage resampled(Storage scan, const Shape& shape, Illumination illumination) const;
  /// Returns the part of `voxels` to which a batch of views may add anything.
  Box voxels_seen(Range views, const Box& voxels) const;
  /// Returns whether a step is the last that is added to its part.
  static bool ends_part(const Step& step) { return step.box.z.end == step.part.input.z.end; }

  FdkTables tables;
  Precision precision;
  /// No kernel faster than this one is chosen. Benchmarks and tests lower it to compare the kernels.
  Kernel kernel_limit = Kernel::quarter_turns;
  /// Whether the normalization has a flat and a dark image. A plan can be made before the images are read.
  bool has_flat_images = false;
};

}  // namespace ctrecon
