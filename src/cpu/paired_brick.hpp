#pragma once

#include "geometry/block.hpp"

namespace ctrecon::cpu {

/// A copy of a brick of voxels, laid out for the rays of one main axis. It does not own its storage.
///
/// The indices (i, j, k) run along the main axis and across it, as in Block::along(). Each voxel (j, k) is stored
/// as a pair with its neighbour (j + 1, k), and the pairs are contiguous along k. The 2 x 2 voxels that a ray meets
/// in a slice are therefore four consecutive floats. Both j and k run from -1 to the brick's size, so that a border
/// of zeros takes the rays that pass beside the brick.
struct PairedBrick {
  /// Makes a brick of zeros. `storage` must hold paired_floats() for its sides.
  PairedBrick(float* storage, const Box& voxels, int main_axis);

  /// Returns the number of pairs from one j to the next.
  int line_pairs() const { return size[2] + 2; }
  /// Returns the number of pairs from one slice to the next.
  int slice_pairs() const { return (size[1] + 2) * line_pairs(); }
  /// Returns a pair. The indices count from the brick's first voxel.
  float* pair(int i, int j, int k) const {
    return values + 2 * Index{i * slice_pairs() + (j + 1) * line_pairs() + k + 1};
  }

  /// Sets both copies of each voxel. The block must hold just the brick's voxels.
  void copy_from(const Block<const float>& voxels) const;
  /// Applies the transpose of copy_from(), which adds both copies of each voxel to the block.
  void add_to(const Block<float>& voxels) const;

  float* values;
  int axis;
  int first[3];
  int size[3];
};

}  // namespace ctrecon::cpu
