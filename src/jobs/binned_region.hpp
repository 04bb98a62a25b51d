#pragma once

#include <functional>
#include <vector>

#include "ctrecon/volume.hpp"
#include "volumes/volume_format.hpp"

namespace ctrecon {

/// A region of a stored volume after binning, read as float32 values. Boxes count the voxels of the result.
class BinnedRegion {
 public:
  /// The memory in which one thread reads one block after another.
  struct Buffers {
    std::vector<std::byte> samples;
    std::vector<float> unbinned;
    std::vector<double> sums;
    /// The result of read().
    std::vector<float> values;
  };

  /// Throws InputError if the region reaches outside the volume, or is narrower than `bin`.
  BinnedRegion(StoredVoxels voxels, const VoxelRegion& region, Index bin);

  const StoredVoxels& stored() const { return voxels_; }
  const Grid& grid() const { return grid_; }
  /// Returns the number of voxels at the region's far ends that fill no bin.
  const GridSize& left_over() const { return left_over_; }
  /// Returns the stored voxels that make up a box.
  Box stored_box(const Box& box) const;

  /// Cuts a box into blocks of about a million voxels, in rising z. A block ends where a compressed chunk does, so
  /// that each chunk is decoded once, unless the region's offset puts a bin across every such end. Blocks hold
  /// whole rows, unless such a block would need more than `most_bytes`.
  std::vector<Box> blocks_of(const Box& box, Index most_bytes) const;
  /// Returns the memory that reading a block of this shape takes.
  Index bytes_to_read(const Shape& block) const;
  /// Reads a block into buffers.values. Any thread may call it. A binned block may take long, so `between_reads` is
  /// called now and then, and may throw to end the reading.
  void read(const Box& block, Buffers& buffers, const std::function<void()>& between_reads) const;
  /// Reads a box of the stored volume in its own type, and first enlarges `samples` if need be.
  void read_samples(const Box& stored, std::vector<std::byte>& samples) const;

 private:
  void read_values(const Box& box, std::vector<std::byte>& samples, std::vector<float>& values) const;
  /// Returns the shape of the pieces in which the stored voxels of a binned block are read.
  Shape piece_shape(const Shape& block) const;

  const StoredVoxels voxels_;
  const Storage storage_;
  const Shape chunk_;
  const Box region_;
  const Index bin_;
  const Grid grid_;
  const GridSize left_over_;
};

}  // namespace ctrecon
