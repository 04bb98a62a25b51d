#include "plan/tiling.hpp"

#include <limits>
#include <numeric>

namespace ctrecon {
namespace {

/// Each part filters its rows of every view anew, so a job in more parts would never end.
constexpr Index kMaxParts = Index{1} << 16;
/// Keeps a launch within 65535 blocks along y and z.
constexpr Index kMaxPartSide = Index{1} << 19;
/// One pass of the filter should stay in a GPU's L2 cache.
constexpr Index kMaxTransformBytes = 16 * kMiB;
/// The CPU kernel addresses the filtered views with 32-bit vector lanes.
constexpr Index kMaxCpuTextureBytes = std::numeric_limits<std::int32_t>::max() * kFloatBytes;

struct PartSize {
  Index x, y, z;
};

/// Chooses what is left open once the tile and the window are known.
Buffers complete(const Job& job, const Budget& budget, Buffers buffers) {
  const Device& device = budget.device;
  const Index transforms_afforded =
      std::max<Index>(std::min(budget.bytes / 32, kMaxTransformBytes) / (job.fft_length * 2 * kFloatBytes), 1);
  buffers.layers = std::min({kMaxLayers, job.views(), device.max_texture_layered[2]});
  for (;; buffers.layers /= 2) {
    const Index useful = device.gpu ? buffers.layers * ceil_div(buffers.height, 2) : device.processors;
    buffers.transforms = std::clamp<Index>(useful, 1, transforms_afforded);
    // Larger tiles save more than longer batches do, so views get at most a third of the memory.
    const Allocations sizes(job, device, buffers);
    const bool fits = sizes.input() <= budget.bytes / 3 && (device.gpu || sizes.texture <= kMaxCpuTextureBytes);
    if (fits || buffers.layers == 1) {
      const Index largest_copy = std::max({sizes.raw_views, sizes.flats, buffers.tile_voxels * kFloatBytes});
      buffers.slot_bytes = std::min(budget.slot_bytes, round_up(largest_copy + 1, kMinSlotBytes));
      return buffers;
    }
  }
}

std::optional<Excess> excess_of(const Job& job, const Budget& budget, const Buffers& buffers) {
  const TextureExtent& max_texture = budget.device.max_texture_layered;
  const Allocations sizes(job, budget.device, buffers);
  if (buffers.width > max_texture[0]) return Excess{Limit::texture_width, buffers.width, max_texture[0]};
  if (buffers.height > max_texture[1]) return Excess{Limit::texture_height, buffers.height, max_texture[1]};
  if (sizes.total() > budget.bytes) return Excess{Limit::memory, sizes.total(), budget.bytes};
  if (!budget.device.gpu && sizes.texture > kMaxCpuTextureBytes) {
    return Excess{Limit::indices, sizes.texture, kMaxCpuTextureBytes};
  }
  return std::nullopt;
}

/// Makes `side` about 15% shorter, in whole runs while it can. False if it is at `floor` already.
bool shorten(Index& side, Index floor) {
  if (side <= floor) return false;
  const Index shorter = side * 85 / 100;
  side = std::max(floor, shorter >= kRunLength ? shorter / kRunLength * kRunLength : shorter);
  return true;
}

bool shrink(PartSize& size, Limit limit) {
  Index& longer_side = size.x > size.y ? size.x : size.y;
  if (limit == Limit::texture_width) return shorten(longer_side, 1) || shorten(size.z, 1);
  if (limit == Limit::texture_height) return shorten(size.z, 1) || shorten(longer_side, 1);
  // y before x keeps whole lines, which are the fastest to write.
  for (const Index floor : {kRunLength, Index{1}}) {
    if (shorten(size.z, floor) || shorten(size.y, floor) || shorten(size.x, floor)) return true;
  }
  return false;
}

/// As few pieces as `longest` allows, about equal, and in whole runs if that adds none.
std::vector<Range> cut_evenly(Range range, Index longest) {
  const Index even = ceil_div(range.size(), ceil_div(range.size(), longest));
  return cut(range, std::min(round_up(even, kRunLength), longest));
}

/// The parts of one size, or the first excess found. Neither if there would be too many parts.
Tiling try_size(const Job& job, const Budget& budget, const Box& voxels, const PartSize& size, Index sample) {
  const std::vector<Range> xs = cut_evenly(voxels.x, size.x);
  const std::vector<Range> ys = cut_evenly(voxels.y, size.y);
  const std::vector<Range> zs = cut_evenly(voxels.z, size.z);
  const std::size_t count = xs.size() * ys.size() * zs.size();
  if (count > kMaxParts) return {};

  const std::size_t listed = std::min<std::size_t>(count, sample);
  Tiling tiling{.parts = std::vector<Part>(listed), .count = static_cast<Index>(count)};
  Buffers& buffers = tiling.buffers;
  // A source that decodes whole frames is read again for each part, so there one large tile beats two.
  if (!in_place(job.sink, budget.device)) buffers.tiles = count == 1 || job.source.decoded_chunk ? 1 : 2;
  // Golden-ratio steps spread over the box from the first on, and so soon meet one of the largest parts.
  std::size_t stride = count * 618 / 1000;
  while (std::gcd(stride, count) != 1) ++stride;
  for (std::size_t visit = 0; visit < listed; ++visit) {
    const std::size_t i = visit * stride % count;
    const Part& part = tiling.parts[listed == count ? i : visit] =
        part_of(job, {xs[i % xs.size()], ys[i / xs.size() % ys.size()], zs[i / xs.size() / ys.size()]});
    if (buffers.tiles > 0) buffers.tile_voxels = std::max(buffers.tile_voxels, part.voxels.count());
    buffers.width = std::max(buffers.width, part.columns);
    buffers.height = std::max(buffers.height, part.rows.size());
    buffers = complete(job, budget, buffers);
    if (const auto excess = excess_of(job, budget, buffers)) return {.excess = excess};
  }
  return tiling;
}

}  // namespace

const char* name_of(Limit limit) {
  switch (limit) {
    case Limit::overlap: return "none (cut only to overlap the stages)";
    case Limit::launch_grid: return "launch grid";
    case Limit::memory: return "memory";
    case Limit::texture_width: return "texture width";
    case Limit::texture_height: return "texture height";
    case Limit::indices: return "32-bit indices";
    case Limit::none: break;
  }
  return "none";
}

Tiling tile(const Job& job, const Budget& budget, const Box& voxels, Index slabs, Index sample) {
  const Index slab = std::min(round_up(ceil_div(voxels.z.size(), slabs), kRunLength), voxels.z.size());
  PartSize size{std::min(voxels.x.size(), kMaxPartSide), std::min(voxels.y.size(), kMaxPartSide),
                std::min(slab, kMaxPartSide)};
  Limit limit = slab < voxels.z.size() ? Limit::overlap : Limit::none;
  if (std::max({voxels.x.size(), voxels.y.size(), slab}) > kMaxPartSide) limit = Limit::launch_grid;

  std::optional<Excess> excess;
  do {
    Tiling tiling = try_size(job, budget, voxels, size, sample);
    if (!tiling.parts.empty()) {
      tiling.limit = limit;
      return tiling;
    }
    if (!tiling.excess) break;
    excess = tiling.excess;
    limit = excess->limit;
  } while (shrink(size, limit));
  return {.limit = limit, .excess = excess};
}

}  // namespace ctrecon
