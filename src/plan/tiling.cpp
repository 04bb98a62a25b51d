#include "plan/tiling.hpp"

#include <numeric>

#include "plan/cuts.hpp"

namespace ctrecon {
namespace {

/// Each part reads its input again, so a job with more parts than this would practically never finish.
constexpr Index kMaxParts = Index{1} << 16;
/// This limit keeps a launch within CUDA's 65535 blocks along y and z.
constexpr Index kMaxPartSide = Index{1} << 19;

struct PartSize {
  Index x, y, z;
};

/// Shortens the side of a part that does most against `limit`. Returns false if no side can be shortened.
bool shrink(PartSize& size, Limit limit) {
  Index& longer_side = size.x > size.y ? size.x : size.y;
  switch (limit) {
    case Limit::texture_width: return shorten(longer_side, 1) || shorten(size.z, 1);
    case Limit::texture_height: return shorten(size.z, 1) || shorten(longer_side, 1);
    case Limit::none:
    case Limit::overlap:
    case Limit::launch_grid:
    case Limit::memory:
    case Limit::indices:
    case Limit::steps: break;
  }
  // Cutting y before x keeps whole lines, which are the fastest to write.
  for (const Index floor : {kRunLength, Index{1}}) {
    if (shorten(size.z, floor) || shorten(size.y, floor) || shorten(size.x, floor)) return true;
  }
  return false;
}

/// Shrinks a part of a projection by rows or by views, whichever leaves fewer voxels to read. In a circular scan a
/// band of rows meets only a slab of the volume, and in a helical scan a few views do.
bool shrink_pixels(const Job& job, const Box& pixels, PartSize& size, Limit limit) {
  PartSize fewer_views = size;
  PartSize fewer_rows = size;
  if (!shorten(fewer_views.z, kRunLength) || !shorten(fewer_rows.y, kRunLength)) return shrink(size, limit);
  const auto voxels_per_pixel = [&](const PartSize& tried) {
    const auto typical = [](Range all, Index length) {
      const Index begin = all.begin + (all.size() - length) / 4;
      return Range{begin, begin + length};
    };
    const Part part = job.operation->part_of(
        {typical(pixels.x, tried.x), typical(pixels.y, tried.y), typical(pixels.z, tried.z)});
    return static_cast<double>(part.input.count()) / static_cast<double>(part.output.count());
  };
  size = voxels_per_pixel(fewer_rows) < voxels_per_pixel(fewer_views) ? fewer_rows : fewer_views;
  return true;
}

/// A pinned slot need not be larger than the largest single copy.
Index slot_bytes_for(const Job& job, const Budget& budget, const Buffers& buffers) {
  const InputBytes input = job.operation->input_bytes(job, budget.device, buffers);
  const Index largest_copy = std::max({input.step, input.part_tables, buffers.tile_values * kFloatBytes});
  return std::min(budget.slot_bytes, round_up(largest_copy + 1, kMinSlotBytes));
}

/// Returns the buffers before any part is added to them.
Buffers first_buffers(const Job& job, const Device& device, const Cutting& cutting, const Shape& part,
                      Index parts) {
  Buffers buffers = cutting.shared_buffers.value_or(Buffers{});
  const int kernel = job.operation->fastest_kernel(job, device, part);
  buffers.kernel = cutting.shared_buffers ? std::min(buffers.kernel, kernel) : kernel;
  if (cutting.in_place || in_place(job.sink, device)) return buffers;
  // A compressed source is decoded again for each part, so one large tile is better than two smaller ones.
  const bool is_the_only_tile = cutting.has_one_tile || (!cutting.shared_buffers && parts == 1);
  buffers.tiles = is_the_only_tile || (job.source.decoded_chunk && !cutting.keeps_input) ? 1 : 2;
  return buffers;
}

/// Returns the tiling with parts of this size, or else the first excess that it finds. The result has neither parts
/// nor an excess if there would be too many parts.
Tiling try_size(const Job& job, const Budget& budget, const Box& output, const PartSize& size,
                const Cutting& cutting, const Box& resident) {
  const std::vector<Range> xs = cut_evenly(output.x, size.x);
  const std::vector<Range> ys = cut_evenly(output.y, size.y);
  const std::vector<Range> zs = cut_evenly(output.z, size.z);
  const std::size_t count = xs.size() * ys.size() * zs.size();
  if (count > kMaxParts) return {};

  const std::size_t listed = std::min<std::size_t>(count, cutting.sample);
  Tiling tiling{.parts = std::vector<Part>(listed), .count = static_cast<Index>(count)};
  Buffers& buffers = tiling.buffers;
  buffers = first_buffers(job, budget.device, cutting, {zs[0].size(), ys[0].size(), xs[0].size()}, tiling.count);
  buffers.resident = resident;
  // Visiting the parts in golden-ratio steps spreads the first visits over the whole box. One of the largest parts,
  // and so any excess, is then found early.
  std::size_t stride = count * 618 / 1000;
  while (std::gcd(stride, count) != 1) ++stride;
  for (std::size_t visit = 0; visit < listed; ++visit) {
    const std::size_t i = visit * stride % count;
    Part& part = tiling.parts[listed == count ? i : visit] =
        job.operation->part_of({xs[i % xs.size()], ys[i / xs.size() % ys.size()], zs[i / xs.size() / ys.size()]});
    if (cutting.input) part.input = intersection(part.input, *cutting.input);
    part.in_place = cutting.in_place || in_place(job.sink, budget.device);
    if (!part.in_place) buffers.tile_values = std::max(buffers.tile_values, part.output.count());
    buffers.width = std::max(buffers.width, part.columns);
    buffers.height = std::max(buffers.height, part.window_rows.size());
    buffers.held_steps = 0;
    job.operation->size_steps(job, budget, buffers);
    buffers.held_steps = cutting.held_steps;
    buffers.slot_bytes = slot_bytes_for(job, budget, buffers);
    tiling.excess = excess_of(job, budget, buffers);
    if (tiling.excess) return {.excess = tiling.excess};
  }
  return tiling;
}

/// Gives the memory that the tiles have left over to the steps. Each step reads and writes all of a part's output,
/// so longer steps are faster.
void lengthen_steps(const Job& job, const Budget& budget, Tiling& tiling) {
  const Allocations sizes(job, budget.device, tiling.buffers);
  Budget roomier = budget;
  roomier.bytes = 3 * (budget.bytes - sizes.tiles - sizes.resident);
  if (roomier.bytes <= budget.bytes) return;
  Buffers longer = tiling.buffers;
  job.operation->size_steps(job, roomier, longer);
  if (!excess_of(job, budget, longer)) tiling.buffers = longer;
}

}  // namespace

std::optional<Excess> excess_of(const Job& job, const Budget& budget, const Buffers& buffers) {
  const TextureExtent& max_texture = budget.device.max_texture_layered;
  const Allocations sizes(job, budget.device, buffers);
  if (buffers.width > max_texture[0]) return Excess{Limit::texture_width, buffers.width, max_texture[0]};
  if (buffers.height > max_texture[1]) return Excess{Limit::texture_height, buffers.height, max_texture[1]};
  if (const Index steps = job.operation->count_steps(buffers, job.input()); steps > kMaxSteps) {
    return Excess{Limit::steps, steps, kMaxSteps};
  }
  if (sizes.total() > budget.bytes) return Excess{Limit::memory, sizes.total(), budget.bytes};
  return job.operation->own_excess(budget.device, buffers);
}

Tiling tile(const Job& job, const Budget& budget, const Box& output, const Cutting& cutting) {
  const Box resident = cutting.keeps_input ? job.operation->part_of(output).input : Box{};
  const Index frame_bytes = resident.x.size() * resident.y.size() * size_of(job.input_type());
  // A copy between strided arrays takes strides of less than 2 GiB.
  if (frame_bytes >= 2 * kGiB || frame_bytes * resident.z.size() > budget.bytes)
    return {.limit = Limit::memory, .excess = Excess{Limit::memory, frame_bytes * resident.z.size(), budget.bytes}};

  const Index slab = std::min(round_up(ceil_div(output.z.size(), cutting.slabs), kRunLength), output.z.size());
  PartSize size{std::min(output.x.size(), kMaxPartSide), std::min(output.y.size(), kMaxPartSide),
                std::min(slab, kMaxPartSide)};
  Limit limit = slab < output.z.size() ? Limit::overlap : Limit::none;
  if (std::max({output.x.size(), output.y.size(), output.z.size()}) > kMaxPartSide) limit = Limit::launch_grid;

  std::optional<Excess> excess;
  do {
    Tiling tiling = try_size(job, budget, output, size, cutting, resident);
    if (!tiling.parts.empty()) {
      tiling.limit = limit;
      if (tiling.buffers.tiles > 0 && budget.device.gpu && !cutting.shared_buffers)
        lengthen_steps(job, budget, tiling);
      return tiling;
    }
    if (!tiling.excess) break;
    excess = tiling.excess;
    limit = excess->limit;
    // Smaller parts would not need fewer steps, and they would defeat the purpose of held steps.
    if (limit == Limit::steps || cutting.held_steps > 0) break;
  } while (job.operation->writes_scan ? shrink_pixels(job, output, size, limit) : shrink(size, limit));
  return {.limit = limit, .excess = excess};
}

}  // namespace ctrecon
