#pragma once

#include "ctrecon/run.hpp"
#include "geometry/regularity.hpp"
#include "geometry/tracing.hpp"
#include "plan/storage.hpp"

namespace ctrecon {

enum class Operation {
  fdk,
  unmatched,  ///< FDK's voxel-driven backprojection, without its filter
  forward,
  adjoint,
};

/// How a GPU goes voxel by voxel, from the slowest way to the fastest. The CPU has one way, which counts as plain.
enum class Kernel {
  plain,          ///< one float texel for each pixel
  shared_memory,  ///< interpolates there, without the texture unit
  quarter_turns,  ///< four views share a texel
};

/// All that the plan knows about a run.
struct Job {
  Operation operation = Operation::fdk;
  Precision precision = Precision::fast;
  Box volume{};
  /// Its views are those that the run uses, counted from 0.
  Box scan{};
  /// Buffers are made for this many views if that is more, so that they serve any subset of a scan.
  Index views_to_allow_for = 0;
  /// How many jobs, this one among them, hold equal shares of each memory limit.
  Index sharers = 1;
  /// If set, only this range of the output's slowest axis is wanted.
  std::optional<Range> slices{};
  Storage source{};
  Storage sink{};

  // For the operations that go voxel by voxel.
  Perspective perspective{};
  Regularity regularity{};
  /// No faster one is chosen. Lowering it lets a benchmark compare them.
  Kernel kernel_limit = Kernel::quarter_turns;
  /// Only voxels within it are computed.
  Cylinder mask{};
  /// A filtered row may reach past the detector's short side.
  Range filtered_columns{};
  Index fft_length = 0;
  bool has_flat_images = false;
  /// Rows to read on either side of those that are filtered, for repairs.
  Index halo_rows = 0;

  // For those that trace rays.
  Tracing tracing{};
  Model model = Model::interpolated;

  bool traces_rays() const { return operation == Operation::forward || operation == Operation::adjoint; }
  const Box& input() const { return operation == Operation::forward ? volume : scan; }
  const Box& output() const { return operation == Operation::forward ? scan : volume; }
  Box wanted() const { return {output().x, output().y, slices.value_or(output().z)}; }
  Index views() const { return scan.z.size(); }
  Index columns() const { return scan.x.size(); }
  /// The work for a box of the output. That for all of it is voxels x views.
  double updates(const Box& box) const {
    return static_cast<double>(box.count()) / static_cast<double>(output().count()) *
           static_cast<double>(volume.count()) * static_cast<double>(views());
  }
};

/// The unit that is scheduled. It owns its output, meets all the input that adds to it and is written once, so it
/// can be retried or moved without adding twice.
struct Part {
  Box output;
  /// What it reads. Empty if no ray joins it to any input, or it is all masked.
  Box input{};
  /// The rows that it filters, and the most filtered columns that it needs from one view. None if the job traces
  /// rays, and so can take its input in pieces of any size.
  Range rows{};
  Index columns = 0;
};

Part part_of(const Job& job, const Box& output);

/// Where a window of `size` starts that holds `wanted` and lies within `available`. A window thus ends exactly
/// where the data does if `wanted` does, so that zeros beyond the window's border are the right values.
constexpr Index window_start(Range wanted, Index size, Range available) {
  return std::min(wanted.begin, available.end - size);
}

}  // namespace ctrecon
