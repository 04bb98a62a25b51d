#include "plan/steps.hpp"

#include <utility>

namespace ctrecon {
namespace {

/// One pass of the filter should stay in a GPU's L2 cache.
constexpr Index kMaxTransformBytes = 16 * kMiB;

/// Larger tiles save more than longer steps do, so the input gets at most a third of the memory.
bool leaves_room_for_tiles(const Allocations& sizes, const Budget& budget) {
  return sizes.input() <= budget.bytes / 3;
}

/// Goes back to the plain kernel if the one in the buffers would get too few views at once.
void choose_layers(const Job& job, const Budget& budget, Buffers& buffers) {
  // Each step reads and writes every voxel, which with fewer views takes longer than a faster kernel saves.
  constexpr Index kLeastPackedViews = 8;
  const Device& device = budget.device;
  const Index transforms_afforded =
      std::max<Index>(std::min(budget.bytes / 32, kMaxTransformBytes) / (job.fft_length * 2 * kFloatBytes), 1);
  const Index quarter = views_per_quarter(job.views());
  const Index useful_layers = buffers.kernel == Kernel::quarter_turns
                                  ? ceil_div(quarter, ceil_div(quarter, kMaxLayers / 2))
                                  : std::min(std::max(job.views(), job.views_to_allow_for), kMaxLayers);
  const Index least_layers =
      buffers.kernel == Kernel::plain ? 1 : kLeastPackedViews / (buffers.kernel == Kernel::quarter_turns ? 4 : 1);
  buffers.layers = std::min(useful_layers, device.max_texture_layered[2]);
  for (;; buffers.layers = std::max(buffers.layers / 2, least_layers)) {
    buffers.transforms =
        device.gpu ? std::clamp<Index>(buffers.layers * ceil_div(buffers.height, 2), 1, transforms_afforded)
                   : std::min(device.processors, ceil_div(transforms_afforded, kCpuTransformRows / 2));
    const Allocations sizes(job, device, buffers);
    if (leaves_room_for_tiles(sizes, budget) && sizes.texture <= most_texture_bytes(device, buffers.kernel)) return;
    if (buffers.layers <= least_layers) break;
  }
  if (std::exchange(buffers.kernel, Kernel::plain) != Kernel::plain) choose_layers(job, budget, buffers);
}

/// It depends on neither the part nor the views in use, so one set of buffers serves all calls.
void choose_brick(const Job& job, const Budget& budget, Buffers& buffers) {
  const bool forward = job.operation == Operation::forward;
  const Box& input = job.input();
  const TextureExtent& texture = budget.device.max_texture_layered;
  // Any side of a brick of voxels may become the layers of a texture.
  const TextureExtent limit =
      forward ? TextureExtent{std::ranges::min(texture), std::ranges::min(texture), std::ranges::min(texture)}
              : TextureExtent{texture[0], texture[1], std::min(texture[2], kMaxAdjointViews)};
  const TextureExtent all{input.x.size(), input.y.size(),
                          forward ? input.z.size() : std::max(job.views(), job.views_to_allow_for)};
  // Larger bricks would save next to nothing. It also keeps the index of a ray within 32 bits.
  const Index most_values = (Index{1} << (forward ? 28 : 25)) / (budget.device.gpu ? 1 : 4);
  // The side that is longest by this measure is cut: whole lines are the fastest to read.
  // A compressed source decodes whole frames, so there a step of several must not cut them.
  const TextureExtent weight{1, 2, job.source.decoded_chunk ? Index{1} << 22 : 32};

  const std::array sides{&buffers.width, &buffers.height, &buffers.layers};
  for (int axis = 0; axis < 3; ++axis) *sides[axis] = cut_evenly({0, all[axis]}, limit[axis]).front().size();
  if (job.source.decoded_chunk && (buffers.width < all[0] || buffers.height < all[1])) buffers.layers = 1;
  const auto too_large = [&] { return buffers.width * buffers.height * buffers.layers > most_values; };
  while (too_large() || !leaves_room_for_tiles({job, budget.device, buffers}, budget)) {
    const int axis = std::max(
        {2, 1, 0}, [&](int a, int b) { return (*sides[a] - 1) * weight[a] < (*sides[b] - 1) * weight[b]; });
    const Buffers before = buffers;
    const bool must = too_large();
    if (!shorten(*sides[axis], 1) || (!must && count_steps(buffers, input) > kMaxSteps)) {
      buffers = before;
      return;
    }
  }
}

}  // namespace

Index count_steps(const Buffers& buffers, const Box& input) {
  return ceil_div(input.x.size(), buffers.width) * ceil_div(input.y.size(), buffers.height) *
         ceil_div(input.z.size(), buffers.layers);
}

Buffers with_room_for_steps(const Job& job, const Budget& budget, Buffers buffers) {
  (job.traces_rays() ? choose_brick : choose_layers)(job, budget, buffers);
  const Allocations sizes(job, budget.device, buffers);
  const Index largest_copy = std::max({sizes.raw_input, sizes.flats, buffers.tile_values * kFloatBytes});
  buffers.slot_bytes = std::min(budget.slot_bytes, round_up(largest_copy + 1, kMinSlotBytes));
  return buffers;
}

std::vector<Box> steps_of(const Job& job, const Buffers& buffers, const Part& part) {
  std::vector<Box> steps;
  if (part.input.empty()) return steps;
  std::vector<Range> zs = cut(part.input.z, buffers.layers);
  if (buffers.kernel == Kernel::quarter_turns) {
    const Index quarter = views_per_quarter(job.views());
    zs = cut({0, quarter}, buffers.layers);
    std::ranges::copy(cut({4 * quarter, job.views()}, buffers.layers), std::back_inserter(zs));
  }
  for (const Range z : zs) {
    if (!job.traces_rays()) {
      steps.push_back({part.input.x, part.input.y, z});
      continue;
    }
    for (const Range y : cut(part.input.y, buffers.height)) {
      for (const Range x : cut(part.input.x, buffers.width)) steps.push_back({x, y, z});
    }
  }
  return steps;
}

std::vector<Box> quarters_of(const Job& job, const Buffers& buffers, const Box& step) {
  const Index quarter = views_per_quarter(job.views());
  std::vector<Box> boxes{step};
  if (buffers.kernel != Kernel::quarter_turns || step.z.begin >= quarter) return boxes;
  for (const Index turn : {1, 2, 3}) {
    boxes.push_back({step.x, step.y, {step.z.begin + turn * quarter, step.z.end + turn * quarter}});
  }
  return boxes;
}

std::vector<Range> cut_evenly(Range range, Index longest) {
  longest = std::min(longest, range.size());
  const Index even = ceil_div(range.size(), ceil_div(range.size(), longest));
  return cut(range, std::min(round_up(even, kRunLength), longest));
}

bool shorten(Index& side, Index floor) {
  if (side <= floor) return false;
  const Index shorter = side * 85 / 100;
  side = std::max(floor, shorter >= kRunLength ? shorter / kRunLength * kRunLength : shorter);
  return true;
}

}  // namespace ctrecon
