#include "volumes/zarr_means.hpp"

#include <array>

namespace ctrecon {
namespace {

/// The two voxels along one axis that make a voxel of the next level. A lone voxel at the edge is both.
struct VoxelPair {
  /// `side` is the volume's along the axis, and `block` is the level's.
  VoxelPair(Index coarse_index, Index side, Index block) : first(2 * coarse_index) {
    const Index in_second = std::min(side - (first + 1) * block, block);
    second = in_second > 0 ? first + 1 : first;
    if (in_second > 0) second_weight = static_cast<float>(in_second) / static_cast<float>(block + in_second);
  }

  float first_weight() const { return 1 - second_weight; }

  Index first;
  Index second;
  float second_weight = 0.5F;
};

template <class Voxel>
Voxel rounded_mean(float mean) {
  if constexpr (std::is_floating_point_v<Voxel>) {
    return mean;
  } else {
    // Adding 2^23 rounds ties to even. Rounding them up would brighten each level by a sixteenth of a step.
    constexpr float kNoFraction = 1 << 23;
    return static_cast<Voxel>(static_cast<std::int32_t>(mean + kNoFraction) - (1 << 23));
  }
}

template <class Voxel>
void take_pair_means(const Shape& volume, const Shape& block, const Box& chunk, const Voxel* voxels, Voxel* means) {
  const Box half = halved(chunk);
  const Index width = chunk.x.size();
  const Index last = half.x.size() - 1;
  const VoxelPair last_x(half.x.end - 1, volume[2], block[2]);
  std::vector<float> buffer(width);
  float* const line = buffer.data();
  for (Index z = half.z.begin; z < half.z.end; ++z) {
    const VoxelPair slices(z, volume[0], block[0]);
    for (Index y = half.y.begin; y < half.y.end; ++y) {
      const VoxelPair rows(y, volume[1], block[1]);
      const auto row = [&](Index at_y, Index at_z) { return voxels + chunk.offset(chunk.x.begin, at_y, at_z); };
      const std::array from{row(rows.first, slices.first), row(rows.second, slices.first),
                            row(rows.first, slices.second), row(rows.second, slices.second)};
      const std::array weights{
          rows.first_weight() * slices.first_weight(), rows.second_weight * slices.first_weight(),
          rows.first_weight() * slices.second_weight, rows.second_weight * slices.second_weight};
      for (Index x = 0; x < width; ++x) {
        line[x] = (weights[0] * static_cast<float>(from[0][x]) + weights[1] * static_cast<float>(from[1][x])) +
                  (weights[2] * static_cast<float>(from[2][x]) + weights[3] * static_cast<float>(from[3][x]));
      }
      Voxel* const to = means + half.offset(half.x.begin, y, z);
      for (Index x = 0; x < last; ++x) to[x] = rounded_mean<Voxel>(0.5F * line[2 * x] + 0.5F * line[2 * x + 1]);
      to[last] = rounded_mean<Voxel>(last_x.first_weight() * line[last_x.first - chunk.x.begin] +
                                     last_x.second_weight * line[last_x.second - chunk.x.begin]);
    }
  }
}

}  // namespace

std::vector<std::byte> next_level_means(const Shape& volume, const ZarrArray& array, const Box& chunk,
                                        const void* voxels) {
  std::vector<std::byte> means(halved(chunk).count() * array.element_bytes());
  const auto take = [&]<class Voxel>(Voxel /*zero*/) {
    take_pair_means(volume, array.block, chunk, static_cast<const Voxel*>(voxels),
                    reinterpret_cast<Voxel*>(means.data()));
  };
  switch (array.type) {
    case VoxelType::float32: take(0.0F); break;
    case VoxelType::uint16: take(std::uint16_t{0}); break;
    case VoxelType::uint8: take(std::uint8_t{0}); break;
  }
  return means;
}

}  // namespace ctrecon
