#include "projectors/ray_driven.hpp"

#include "ctrecon/geometry.hpp"
#include "ctrecon/grid.hpp"
#include "geometry/box_samples.hpp"
#include "plan/cuts.hpp"

namespace ctrecon {
namespace {

Index brick_values(const Buffers& buffers) { return buffers.width * buffers.height * buffers.layers; }

Shape brick_shape(const Buffers& buffers) { return {buffers.layers, buffers.height, buffers.width}; }

Rates ray_rates(double relative_speed) {
  return {.relative_speed = relative_speed, .updates_per_sample = 4, .seconds_per_step = 2e-5};
}

struct BrickBounds {
  TextureExtent input;
  TextureExtent longest_sides;
  /// Larger bricks would save almost no time. This bound also keeps the index of a ray within 32 bits.
  Index most_values_on_gpu;
};

/// Sets the buffers to the largest brick that keeps within the bounds and leaves room for the tiles.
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

}  // namespace

RayDrivenOperation::RayDrivenOperation(const Geometry& geometry, const Grid& grid, Model model, Precision precision)
    : tracing(geometry, grid), model(model), precision(precision) {
  volume = whole(grid.shape());
  scan = whole(geometry.shape());
}

std::vector<StepInput> RayDrivenOperation::steps_of(const Buffers& buffers, const Part& part) const {
  std::vector<StepInput> steps;
  for (const Range z : cut(part.input.z, buffers.layers)) {
    for (const Range y : cut(part.input.y, buffers.height)) {
      for (const Range x : cut(part.input.x, buffers.width)) steps.push_back({{x, y, z}});
    }
  }
  return steps;
}

Index RayDrivenOperation::count_steps(const Buffers& buffers, const Box& input) const {
  return ceil_div(input.x.size(), buffers.width) * ceil_div(input.y.size(), buffers.height) *
         ceil_div(input.z.size(), buffers.layers);
}

ForwardOperation::ForwardOperation(const Geometry& geometry, const Grid& grid, Model model, Precision precision)
    : RayDrivenOperation(geometry, grid, model, precision) {
  writes_scan = true;
}

TextureExtent ForwardOperation::slices_along(int axis, const Buffers& buffers) {
  const TextureExtent brick{buffers.width, buffers.height, buffers.layers};
  return {brick[across(axis, 0)], brick[across(axis, 1)], brick[axis]};
}

Part ForwardOperation::part_of(const Box& pixels) const {
  Box met;
  for (Index view = pixels.z.begin; view < pixels.z.end && met != volume; ++view) {
    met = hull(met, tracing.views[view].voxels_met(window_of(pixels), volume));
  }
  return {pixels, met};
}

void ForwardOperation::size_steps(const Job& job, const Budget& budget, Buffers& buffers) const {
  // Any side of a brick may become the layers of a texture, so the smallest of the limits applies to all sides.
  const Index side = std::ranges::min(budget.device.max_texture_layered);
  // A launch projects the brick in about as many views as one of the adjoint takes.
  choose_brick(job, budget,
               {.input = {volume.x.size(), volume.y.size(), volume.z.size()},
                .longest_sides = {side, side, side},
                .most_values_on_gpu = std::clamp<Index>(budget.device.most_updates_per_launch() / kMaxAdjointViews,
                                                        1, Index{1} << 28)},
               buffers);
}

InputBytes ForwardOperation::input_bytes(const Job& job, const Device& device, const Buffers& buffers) const {
  InputBytes bytes = job.bytes_for_steps(device, buffers, brick_shape(buffers));
  for (int axis = 0; axis < 3; ++axis) {
    if (device.gpu && tracing.axes[axis]) bytes.working += gpu_texture_bytes(slices_along(axis, buffers));
  }
  return bytes;
}

Rates ForwardOperation::rates(const Device& device) const { return ray_rates(relative_speed(device)); }

Index AdjointOperation::ray_bytes(const Buffers& buffers) { return brick_values(buffers) * Index{sizeof(Ray)}; }

Box RayDrivenOperation::pixels_met(const Box& voxels) const {
  Box met;
  for (Index view = 0; view < views(); ++view) {
    const Window window = tracing.views[view].window(voxels, window_of(scan));
    met =
        hull(met, {{window.column_begin, window.column_end}, {window.row_begin, window.row_end}, {view, view + 1}});
  }
  return met;
}

void AdjointOperation::size_steps(const Job& job, const Budget& budget, Buffers& buffers) const {
  const TextureExtent& texture = budget.device.max_texture_layered;
  const Index updates_per_ray = std::ranges::max(shape_of(volume));
  choose_brick(job, budget,
               {.input = {scan.x.size(), scan.y.size(), std::max(views(), views_to_allow_for)},
                .longest_sides = {texture[0], texture[1], std::min(texture[2], kMaxAdjointViews)},
                .most_values_on_gpu = std::clamp<Index>(budget.device.most_updates_per_launch() / updates_per_ray,
                                                        1, Index{1} << 25)},
               buffers);
}

InputBytes AdjointOperation::input_bytes(const Job& job, const Device& device, const Buffers& buffers) const {
  InputBytes bytes = job.bytes_for_steps(device, buffers, brick_shape(buffers));
  if (device.gpu) bytes.working += ray_bytes(buffers);
  return bytes;
}

Rates AdjointOperation::rates(const Device& device) const { return ray_rates(relative_speed(device)); }

double AdjointOperation::load(const Box& voxels, int /*kernel*/) const {
  // Only rays cost time, apart from the search for them.
  constexpr double kCostOfAMiss = 0.05;
  const double seen = fraction_where(voxels, views(), [&](Index x, Index y, Index z, Index view) {
    return !tracing.views[view].window({{x, x + 1}, {y, y + 1}, {z, z + 1}}, window_of(scan)).empty();
  });
  return seen + kCostOfAMiss * (1 - seen);
}

}  // namespace ctrecon
