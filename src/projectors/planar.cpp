#include "projectors/planar.hpp"

namespace ctrecon {

PlanarOperation::PlanarOperation(const Shape& slice, const Shape& one_scan, bool is_projection, Index batch)
    : scan_views_(one_scan[0]) {
  volume = whole({batch, slice[1], slice[2]});
  scan = whole({batch, one_scan[0], one_scan[2]});
  writes_scan = is_projection;
  views_to_allow_for = batch;
}

void PlanarOperation::size_steps(const Job& job, const Budget& budget, Buffers& buffers) const {
  const Device& device = budget.device;
  const Index side = std::ranges::min(device.max_texture_layered);
  constexpr Index kMostSlices = 1024;
  // Each value of a brick of voxels meets about one ray of each view, and a ray meets about one line of voxels.
  const Index updates_per_value = writes_scan ? views_per_launch() : std::max(volume.x.size(), volume.y.size());
  choose_brick(job, budget,
               {.input = {input().x.size(), writes_scan ? volume.y.size() : scan_views_, views_to_allow_for},
                .longest_sides = {side, writes_scan ? side : std::min(side, views_per_launch()),
                                  std::min(side, kMostSlices)},
                .most_values_on_gpu =
                    std::clamp<Index>(device.most_updates_per_launch() / updates_per_value, 4, Index{1} << 26)},
               buffers);
}

InputBytes PlanarOperation::input_bytes(const Job& job, const Device& device, const Buffers& buffers) const {
  InputBytes bytes = job.bytes_for_steps(device, buffers, brick_shape(buffers));
  bytes.working += scratch_quads(buffers) * Index{sizeof(Quad)};
  for (const std::span<const std::byte> table : tables()) bytes.working += device.gpu ? std::ssize(table) : 0;
  return bytes;
}

Rates PlanarOperation::rates(const Device& /*device*/) const {
  // The planner counts an update for each voxel and each z of the scan, but here the views lie along y.
  return {.relative_speed = static_cast<double>(views_to_allow_for) / static_cast<double>(scan_views_),
          .seconds_per_step = 2e-5};
}

int PlanarOperation::quads_for(Index slices) {
  return static_cast<int>(slices <= 4 ? 1 : round_up(ceil_div(slices, 4), kMostQuads));
}

Index PlanarOperation::interleaved_quads(const Buffers& buffers) {
  const InterleavedVoxels voxels{
      nullptr, {}, {static_cast<int>(buffers.width), static_cast<int>(buffers.height)}, quads_for(buffers.layers)};
  return voxels.offset(1, voxels.quads);
}

InterleavedVoxels PlanarOperation::interleave_voxels(const Step& step, const PlanarWork& work,
                                                     const VoxelSpan* kept) {
  const Block<const float> brick = step.input();
  const InterleavedVoxels voxels{
      work.scratch, {brick.first[0], brick.first[1]}, {brick.size[0], brick.size[1]}, quads_for(brick.size[2])};
  for (int axis = 0; axis < 2; ++axis)
    work.run({voxels.quads, voxels.along(axis), voxels.line(axis)}, InterleaveVoxels{brick, voxels, axis, kept});
  return voxels;
}

}  // namespace ctrecon
