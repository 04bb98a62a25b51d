#include "projectors/bricks.hpp"

#include "plan/cuts.hpp"

namespace ctrecon {

std::vector<StepInput> BrickOperation::steps_of(const Buffers& buffers, const Part& part) const {
  std::vector<StepInput> steps;
  for (const Range z : cut(part.input.z, buffers.layers)) {
    for (const Range y : cut(part.input.y, buffers.height)) {
      for (const Range x : cut(part.input.x, buffers.width)) steps.push_back({{x, y, z}});
    }
  }
  return steps;
}

Index BrickOperation::count_steps(const Buffers& buffers, const Box& input) const {
  return ceil_div(input.x.size(), buffers.width) * ceil_div(input.y.size(), buffers.height) *
         ceil_div(input.z.size(), buffers.layers);
}

void choose_brick(const Job& job, const Budget& budget, const BrickBounds& bounds, Buffers& buffers) {
  const Operation& operation = *job.operation;
  const TextureExtent& all = bounds.input;
  const Index most_values = bounds.most_values_on_gpu / (budget.device.gpu ? 1 : 4);
  // The side with the greatest weighted length is shortened first, as whole lines are the fastest to read. If the
  // source yields only whole frames, a brick of several frames must not cut them.
  const TextureExtent weight{1, 2, job.takes_whole_frames() ? Index{1} << 22 : 32};

  const std::array sides{&buffers.width, &buffers.height, &buffers.layers};
  for (int axis = 0; axis < 3; ++axis)
    *sides[axis] = cut_evenly({0, all[axis]}, bounds.longest_sides[axis]).front().size();
  if (job.takes_whole_frames() && (buffers.width < all[0] || buffers.height < all[1])) buffers.layers = 1;
  const auto too_large = [&] { return brick_values(buffers) > most_values; };
  while (too_large() || !leaves_room_for_tiles(operation.input_bytes(job, budget.device, buffers), budget)) {
    const int axis = std::max(
        {2, 1, 0}, [&](int a, int b) { return (*sides[a] - 1) * weight[a] < (*sides[b] - 1) * weight[b]; });
    const Buffers before = buffers;
    const bool must_shrink = too_large();
    if (!shorten(*sides[axis], 1) || (!must_shrink && operation.count_steps(buffers, job.input()) > kMaxSteps)) {
      buffers = before;
      return;
    }
  }
}

}  // namespace ctrecon
