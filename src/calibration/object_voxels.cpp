#include "calibration/object_voxels.hpp"

#include <numeric>
#include <span>

#include "corrections/median.hpp"

namespace ctrecon {
namespace {

/// Returns the box of a voxel and its 26 neighbours, as far as the volume has them.
Box neighbourhood_of(Index x, Index y, Index z, const Box& all) {
  return widened({{x, x + 1}, {y, y + 1}, {z, z + 1}}, 1, all);
}

/// Returns whether the voxels of a box all exceed `floor`, and differ by less than the blurred edge of a denser
/// part would make them.
bool is_plateau(const Array& volume, const Box& box, float floor) {
  float least = HUGE_VALF;
  float most = 0;
  for (Index z = box.z.begin; z < box.z.end; ++z) {
    for (Index y = box.y.begin; y < box.y.end; ++y) {
      for (Index x = box.x.begin; x < box.x.end; ++x) {
        least = std::min(least, volume(z, y, x));
        most = std::max(most, volume(z, y, x));
      }
    }
  }
  return least > floor && least > most / 4;
}

/// Lists the marked voxels that are joined to `seed` by their faces, and sets `seen_bit` in their marks.
void collect_part(VoxelBytes& marks, const Shape& shape, Index seed, std::uint8_t seen_bit,
                  std::vector<std::int32_t>& part) {
  const auto reach = [&](Index voxel) {
    if (marks[voxel] == kAirMark || (marks[voxel] & seen_bit) != 0) return;
    marks[voxel] |= seen_bit;
    part.push_back(static_cast<std::int32_t>(voxel));
  };
  part.clear();
  reach(seed);
  // The list grows while it is read.
  for (std::size_t next = 0; next < part.size();) {
    const Index voxel = part[next++];
    for (Index axis = 2, stride = 1; axis >= 0; stride *= shape[axis--]) {
      const Index index = voxel / stride % shape[axis];
      if (index > 0) reach(voxel - stride);
      if (index + 1 < shape[axis]) reach(voxel + stride);
    }
  }
}

/// Clears each part that has few voxels, and next to nothing of the volume's attenuation.
void drop_specks(VoxelBytes& marks, const Array& volume) {
  constexpr std::size_t kMostVoxelsOfASpeck = 64;
  constexpr double kGreatestShareOfASpeck = 2e-3;
  constexpr std::uint8_t kSeenBit = 0x80;
  const float* const values = volume.data();
  const double total = std::accumulate(values, values + volume.size(), 0.0,
                                       [](double sum, float value) { return sum + std::max(value, 0.0F); });
  std::vector<std::int32_t> part;
  part.reserve(marks.size());
  for (Index seed = 0; seed < volume.size(); ++seed) {
    if (marks[seed] == kAirMark || (marks[seed] & kSeenBit) != 0) continue;
    collect_part(marks, volume.shape(), seed, kSeenBit, part);
    if (part.size() > kMostVoxelsOfASpeck) continue;
    const double sum = std::accumulate(part.begin(), part.end(), 0.0,
                                       [&](double so_far, std::int32_t voxel) { return so_far + values[voxel]; });
    if (sum > kGreatestShareOfASpeck * total) continue;
    for (const std::int32_t voxel : part) marks[voxel] = kAirMark;
  }
  for (std::uint8_t& mark : marks) mark &= kSeenBit - 1;
}

}  // namespace

ObjectLevels::ObjectLevels(const Array& volume) {
  const std::span<const float> values(volume.data(), volume.size());
  // Only noise and streaks make a voxel negative, so those voxels show their size however much the object fills.
  std::vector<float> negatives;
  negatives.reserve(values.size());
  for (const float value : values) {
    if (value < 0) negatives.push_back(-value);
    peak = std::max(peak, value);
  }
  if (!negatives.empty()) noise = static_cast<float>(median(negatives) / kMedianPerDeviation);
  if (is_empty()) return;

  constexpr std::size_t kBins = 4096;
  std::vector<double> sums(kBins + 1);
  for (const float value : values) {
    if (value > 3 * noise) sums[static_cast<std::size_t>(value / peak * kBins)] += value;
  }
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  usual = peak * static_cast<float>(std::ranges::lower_bound(sums, sums.back() / 2) - sums.begin()) / kBins;
}

VoxelBytes mark_object(const Array& volume, const ObjectLevels& levels, float haze) {
  const float solid = std::max(levels.usual / 4, 5 * levels.noise);
  const float faint = 2 * haze + std::max(levels.usual / 400, 2 * levels.noise);
  const float thin = 2 * haze + std::max(levels.usual / 32, 5 * levels.noise);
  const Box all = whole(volume.shape());
  VoxelBytes marks(all.count(), kAirMark);
  for_each_voxel(all, [&](Index x, Index y, Index z) {
    const float value = volume(z, y, x);
    if (value > solid) {
      marks[all.offset(x, y, z)] = kSolidMark;
    } else if (value > 2 * faint && is_plateau(volume, neighbourhood_of(x, y, z, all), faint)) {
      marks[all.offset(x, y, z)] = kFaintMark;
    } else if (value > thin) {
      marks[all.offset(x, y, z)] = kThinMark;
    }
  });
  drop_specks(marks, volume);
  return marks;
}

}  // namespace ctrecon
