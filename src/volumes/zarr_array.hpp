#pragma once

// The shapes of an OME-Zarr volume's levels, and how each is cut into chunks and files.

#include <filesystem>
#include <functional>
#include <vector>

#include "base/box.hpp"
#include "volumes/voxel_encoding.hpp"

namespace ctrecon {

/// One level of the pyramid. Level 0 is the volume, and each further level halves every side of more than one
/// voxel.
///
/// A chunk is the unit of compression, and a layer is all the chunks with the same slices. In version 0.4 a chunk
/// is a file. In version 0.5 a file holds several chunks of one layer. Zarr calls such a file a shard, but in
/// ctrecon that word means one of the processes that share a job.
struct ZarrArray {
  using BoxVisitor = std::function<void(const Box&)>;

  Index element_bytes() const { return voxel_bytes(type); }
  Index chunk_bytes() const { return whole(chunk).count() * element_bytes(); }
  Index chunks_per_layer() const { return ceil_div(shape[1], chunk[1]) * ceil_div(shape[2], chunk[2]); }
  std::vector<Range> layers() const { return cut({0, shape[0]}, chunk[0]); }
  Box box_of(Range slices) const { return {{0, shape[2]}, {0, shape[1]}, slices}; }
  /// Returns the slices of the volume, which has `slices` in all, that go into the layer with this level's slice
  /// `z`.
  Range volume_slices(Index z, Index slices) const {
    const Index first = z / chunk[0] * chunk[0] * block[0];
    return {first, std::min(first + chunk[0] * block[0], slices)};
  }

  /// The next two functions visit each chunk or file that the box touches, in the order of z. Chunks and files at
  /// the edges are cut off at the level's sides.
  void for_each_chunk(const Box& box, const BoxVisitor& visit) const;
  void for_each_file(const Box& box, const BoxVisitor& visit) const;
  /// Returns the name, relative to the volume's folder, of the file that holds the box's first voxel.
  std::filesystem::path file_name(const Box& box) const;

  ZarrVersion version = ZarrVersion::v0_4;
  VoxelType type = VoxelType::float32;
  Index level = 0;
  Shape shape{};
  Shape chunk{};
  Shape file{};
  /// A voxel is the mean of a block of the volume with these sides, or of what lies within the volume of that
  /// block.
  Shape block{1, 1, 1};
};

/// Returns the levels for a volume that `shards` processes write, down to one with no side above 256 voxels.
std::vector<ZarrArray> zarr_levels(const Shape& volume, const VoxelEncoding& encoding, Index shards);

/// Returns the number of slices at whose multiples the shares of the shards end. No chunk of level 0 then has two
/// writers. Neither has any of levels 1 and 2, unless a share has only a few slices.
Index zarr_shard_grain(Index slices, Index shards);

}  // namespace ctrecon
