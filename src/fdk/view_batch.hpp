#pragma once

#include "engine/step.hpp"
#include "fdk/kernel.hpp"
#include "fdk/voxel_weights.hpp"
#include "plan/cuts.hpp"

namespace ctrecon {

struct FdkOperation;

/// The views of one step, and where their filtered pixels lie in a device's texture.
struct Batch {
  Batch(const FdkOperation& fdk, const Buffers& buffers, const Part& part, Range views);
  /// Makes a batch in which all views have the same window.
  Batch(Range views, Index first_row, Index column) : views(views), first_row(first_row) {
    first_column.fill(column);
  }

  Range views;
  /// The detector row that is the texture's row 0, and for each view the detector column that is its column 0.
  Index first_row;
  std::array<Index, kMaxLayers> first_column{};
};

/// What a backprojection kernel needs to know about its views. It fits a CUDA kernel's parameters.
struct KernelViews {
  int count;
  /// Adding these whole numbers of pixels to a matrix's result gives an index into the texture.
  float row_shift;
  float column_shift[kMaxLayers];
  ViewMatrix<float> matrices[kMaxLayers];
  /// See FdkTables::turns.
  float turns[kMaxLayers];
};

KernelViews kernel_views(const FdkOperation& fdk, const Batch& batch);

/// The voxels that a kernel adds to.
struct KernelVoxels {
  float* values;  ///< the box's first voxel
  Index line;     ///< floats from one y to the next
  Index plane;    ///< floats from one z to the next
  int first[3];   ///< x, y, z, counted from middle_index()
  int size[3];
  Cylinder mask;  ///< counted from middle_index()
  VoxelWeights weights{};
};

/// Describes some voxels of a step's part, with the weights that its views have in them.
KernelVoxels kernel_voxels(const FdkOperation& fdk, const Box& voxels, const Step& step);

/// Returns a full batch of views that circle the origin, for timing a kernel. A voxel is `pitch` pixels wide.
KernelViews trial_views(Index texture_size, float pitch);

}  // namespace ctrecon
