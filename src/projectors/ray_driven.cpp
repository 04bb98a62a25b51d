#include "projectors/ray_driven.hpp"

#include "base/precision.hpp"
#include "ctrecon/geometry.hpp"
#include "ctrecon/grid.hpp"
#include "projectors/bundles.hpp"
#include "projectors/paired_layout.hpp"

namespace ctrecon {
namespace {

Rates ray_rates(double relative_speed, Model model, const Device& device) {
  // The CPU follows Siddon's rays without SIMD.
  if (!device.gpu && model == Model::siddon) relative_speed *= 0.3;
  return {.relative_speed = relative_speed, .updates_per_sample = 4, .seconds_per_step = 2e-5};
}

bool has_paired_bricks(const RayDrivenOperation& operation, const Device& device) {
  return !device.gpu && operation.model == Model::interpolated;
}

/// Sets Buffers::scratch to the floats of one thread's brick. All bricks take at most a twelfth of the budget.
void size_paired_bricks(const RayDrivenOperation& operation, const Budget& budget, Buffers& buffers) {
  if (!has_paired_bricks(operation, budget.device)) return;
  const Index afforded = budget.bytes / (12 * kFloatBytes * std::max<Index>(budget.device.processors, 1));
  Index wanted = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const BrickSides sides = paired_brick_sides(operation.volume, axis, paired_floats(kLargestPairedBrick));
    wanted = std::max(wanted, paired_floats(sides));
  }
  buffers.scratch = std::clamp(afforded, paired_floats({1, 1, 1}), wanted);
}

Index paired_brick_bytes(const RayDrivenOperation& operation, const Device& device, const Buffers& buffers) {
  return has_paired_bricks(operation, device) ? device.processors * buffers.scratch * kFloatBytes : 0;
}

}  // namespace

RayDrivenOperation::RayDrivenOperation(const Geometry& geometry, const Grid& grid, Model model, Precision precision)
    : tracing(geometry, grid), model(model), precision(precision) {
  volume = whole(grid.shape());
  scan = whole(geometry.shape());
}

ForwardOperation::ForwardOperation(const Geometry& geometry, const Grid& grid, Model model, Precision precision)
    : RayDrivenOperation(geometry, grid, model, precision) {
  writes_scan = true;
}

TextureExtent ForwardOperation::slices_along(int axis, const Buffers& buffers) {
  const TextureExtent brick{buffers.width, buffers.height, buffers.layers};
  return {brick[across(axis, 0)], brick[across(axis, 1)], brick[axis]};
}

bool ForwardOperation::may_bundle(const Device& device, const Buffers& buffers) const {
  return device.gpu && device.shared_bytes >= kLeastBundleSharedBytes && model == Model::interpolated &&
         is_fast(precision) && suits_bundles(brick_shape(buffers));
}

Part ForwardOperation::part_of(const Box& pixels) const {
  Box met;
  for (Index view = pixels.z.begin; view < pixels.z.end && met != volume; ++view) {
    met = hull(met, tracing.views[view].voxels_met(window_of(pixels), volume));
  }
  return {pixels, met};
}

void ForwardOperation::size_steps(const Job& job, const Budget& budget, Buffers& buffers) const {
  size_paired_bricks(*this, budget, buffers);
  // Any side of a brick may become the layers of a texture, so the smallest of the limits applies to all sides.
  const Index side = std::ranges::min(budget.device.max_texture_layered);
  // A bundle of rays wastes work where it leaves a brick, so a volume that need not be uploaded gets larger bricks.
  const Buffers largest{.width = volume.x.size(), .height = volume.y.size(), .layers = volume.z.size()};
  const bool is_roomy = in_place(job.source, budget.device) && may_bundle(budget.device, largest);
  // A launch projects the brick in about as many views as one of the adjoint takes.
  choose_brick(job, budget,
               {.input = {volume.x.size(), volume.y.size(), volume.z.size()},
                .longest_sides = {side, side, side},
                .most_values_on_gpu = std::clamp<Index>(budget.device.most_updates_per_launch() / kMaxAdjointViews,
                                                        1, Index{1} << (is_roomy ? 29 : 28))},
               buffers);
}

InputBytes ForwardOperation::input_bytes(const Job& job, const Device& device, const Buffers& buffers) const {
  InputBytes bytes = job.bytes_for_steps(device, buffers, brick_shape(buffers));
  bytes.working += paired_brick_bytes(*this, device, buffers);
  for (int axis = 0; axis < 3; ++axis) {
    if (device.gpu && tracing.axes[axis]) bytes.working += gpu_texture_bytes(slices_along(axis, buffers));
  }
  if (may_bundle(device, buffers)) bytes.working += kBundleTableBytes;
  return bytes;
}

Rates ForwardOperation::rates(const Device& device) const {
  return ray_rates(relative_speed(device), model, device);
}

Index AdjointOperation::ray_bytes(const Buffers& buffers) { return brick_values(buffers) * Index{sizeof(Ray)}; }

Box RayDrivenOperation::pixels_met(const Box& voxels) const {
  return box_of_windows(scan.z, [&](Index view) { return tracing.views[view].window(voxels, window_of(scan)); });
}

void AdjointOperation::size_steps(const Job& job, const Budget& budget, Buffers& buffers) const {
  size_paired_bricks(*this, budget, buffers);
  const TextureExtent& texture = budget.device.max_texture_layered;
  // The bound on the values also keeps the index of a ray within 32 bits.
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
  bytes.working += paired_brick_bytes(*this, device, buffers);
  if (device.gpu) bytes.working += ray_bytes(buffers);
  return bytes;
}

Rates AdjointOperation::rates(const Device& device) const {
  return ray_rates(relative_speed(device), model, device);
}

double AdjointOperation::load(const Box& voxels, int /*kernel*/) const {
  return load_of_seen_voxels(voxels, views(), [&](const Box& voxel, Index view) {
    return !tracing.views[view].window(voxel, window_of(scan)).empty();
  });
}

}  // namespace ctrecon
