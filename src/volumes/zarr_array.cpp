#include "volumes/zarr_array.hpp"

#include <fmt/core.h>

namespace ctrecon {
namespace {

/// A chunk is 1 MiB of uint16. It is less deep than wide, because the writer holds a whole layer until it is full.
constexpr Index kZarrChunkDepth = 32;
constexpr Index kZarrChunkWidth = 128;
/// A chunk needs two slices to give one of the next level.
constexpr Index kLeastZarrChunkDepth = 2;
constexpr Index kChunksAlongZarrFile = 4;
constexpr Index kCoarsestZarrSide = 256;
/// Shards write the levels up to this one. The last shard reads it, which is 1/64 of the volume, to make the rest.
constexpr Index kLastLevelOfShards = 2;

void for_each_cell(const Box& box, const Shape& cell, const Shape& shape, const ZarrArray::BoxVisitor& visit) {
  const auto clipped = [&](Range range, int axis) {
    return Range{range.begin, std::min(range.begin + cell[axis], shape[axis])};
  };
  for (const Range z : chunks_of(box.z, cell[0])) {
    for (const Range y : chunks_of(box.y, cell[1])) {
      for (const Range x : chunks_of(box.x, cell[2])) visit({clipped(x, 2), clipped(y, 1), clipped(z, 0)});
    }
  }
}

}  // namespace

void ZarrArray::for_each_chunk(const Box& box, const BoxVisitor& visit) const {
  for_each_cell(box, chunk, shape, visit);
}

void ZarrArray::for_each_file(const Box& box, const BoxVisitor& visit) const {
  for_each_cell(box, file, shape, visit);
}

std::filesystem::path ZarrArray::file_name(const Box& box) const {
  return fmt::format("{}/{}{}/{}/{}", level, version == ZarrVersion::v0_5 ? "c/" : "", box.z.begin / file[0],
                     box.y.begin / file[1], box.x.begin / file[2]);
}

std::vector<ZarrArray> zarr_levels(const Shape& volume, const VoxelEncoding& encoding, Index shards) {
  std::vector<ZarrArray> levels;
  ZarrArray array{.version = encoding.zarr_version, .type = encoding.type, .shape = volume};
  for (;; ++array.level) {
    Index depth = kZarrChunkDepth;
    if (shards > 1 && array.level <= kLastLevelOfShards)
      depth = std::clamp(zarr_shard_grain(volume[0], shards) >> array.level, kLeastZarrChunkDepth, depth);
    for (int axis = 0; axis < 3; ++axis) {
      const Index side = array.chunk[axis] = std::min(array.shape[axis], axis == 0 ? depth : kZarrChunkWidth);
      const bool is_grouped = axis > 0 && array.version == ZarrVersion::v0_5;
      array.file[axis] =
          is_grouped ? side * std::min(ceil_div(array.shape[axis], side), kChunksAlongZarrFile) : side;
    }
    levels.push_back(array);
    if (std::ranges::max(array.shape) <= kCoarsestZarrSide) return levels;
    for (int axis = 0; axis < 3; ++axis) {
      if (array.shape[axis] > 1) array.block[axis] *= 2;
      array.shape[axis] = ceil_div(array.shape[axis], 2);
    }
  }
}

Index zarr_shard_grain(Index slices, Index shards) {
  // The largest share may exceed an equal one by an eighth, and by a few slices.
  const Index equal_share = ceil_div(slices, shards);
  const Index largest_share = equal_share + equal_share / 8 + 8;
  Index grain = kZarrChunkDepth << kLastLevelOfShards;
  for (; grain > kLeastZarrChunkDepth; grain /= 2) {
    const Index grains = ceil_div(slices, grain);
    if (grains >= shards && ceil_div(grains, shards) * grain <= largest_share) break;
  }
  return grain;
}

}  // namespace ctrecon
