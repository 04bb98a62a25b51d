#include "projectors/planar.hpp"

#include <numeric>

#include "ctrecon/geometry.hpp"
#include "ctrecon/grid.hpp"

namespace ctrecon {
namespace {

/// Returns the number of quads that hold this many slices. More than one quad come in groups of kMostQuads.
int quads_for(Index slices) {
  return static_cast<int>(slices <= 4 ? 1 : round_up(ceil_div(slices, 4), kMostQuads));
}

/// Returns the form of a function that suits a model and a number of quads, and the number of groups that it needs.
template <template <Model, int> class Function, class Input>
std::pair<PlanarFunction, Index> function_for(Model model, int quads, const Input& input,
                                              const Block<float>& output, const PlanarViews& views) {
  const auto of_model = [&]<Model kModel>() -> std::pair<PlanarFunction, Index> {
    if (quads == 1) return {Function<kModel, 1>{input, output, views}, 1};
    return {Function<kModel, kMostQuads>{input, output, views}, quads / kMostQuads};
  };
  return model == Model::siddon ? of_model.template operator()<Model::siddon>()
                                : of_model.template operator()<Model::interpolated>();
}

/// Returns whether the ray of a column stays within a millionth of a voxel of z = 0 as it passes the volume.
bool stays_in_plane(const RayFrame& frame, const ViewRays& view, double column, const Box& volume) {
  const RayLine line = line_of(frame, view, column, 0);
  const double distance =
      std::hypot(line.origin[0], line.origin[1]) + static_cast<double>(volume.x.size() + volume.y.size());
  const double slope = line.direction[2] / std::hypot(line.direction[0], line.direction[1]);
  return std::abs(line.origin[2]) + std::abs(slope) * distance < 1e-6;
}

}  // namespace

bool is_planar(const Geometry& geometry, const Grid& grid, Model model) {
  switch (model) {
    case Model::footprint: return false;
    case Model::interpolated:
    case Model::siddon: break;
  }
  if (geometry.rows() > 1 || grid.size().z() > 1) return false;
  const Tracing tracing(geometry, grid);
  const Box volume = whole(grid.shape());
  const double middle = middle_of(geometry.columns());
  return std::ranges::all_of(tracing.views, [&](const TracedView& view) {
    return !view.starts_near(volume) &&
           std::ranges::all_of(std::array{0.0, middle, 2 * middle}, [&](double column) {
             return stays_in_plane(tracing.frame, view.rays, column, volume);
           });
  });
}

PlanarOperation::PlanarOperation(const Geometry& geometry, const Grid& grid, Model model, bool is_forward,
                                 Index batch)
    : model(model) {
  const Tracing tracing(geometry, grid);
  frame = tracing.frame;
  for (const TracedView& view : tracing.views) all_views.push_back({view.shadow, view.rays});
  volume = whole(grid.shape());
  scan.x = {0, geometry.columns()};
  writes_scan = is_forward;
  views_to_allow_for = batch;
  select(batch, {});
}

void PlanarOperation::select(Index batch, std::span<const Index> views) {
  numbers_.resize(views.empty() ? all_views.size() : views.size());
  std::iota(numbers_.begin(), numbers_.end(), 0);
  std::ranges::transform(views, numbers_.begin(), [](Index view) { return static_cast<int>(view); });
  scan.y = {0, std::ssize(numbers_)};
  volume.z = scan.z = {0, batch};
}

void PlanarOperation::size_steps(const Job& job, const Budget& budget, Buffers& buffers) const {
  const Device& device = budget.device;
  const Index side = std::ranges::min(device.max_texture_layered);
  constexpr Index kMostSlices = 1024;
  const Index views = std::ssize(all_views);
  // Each value of a brick of voxels meets about one ray of each view, and a ray meets about one line of voxels.
  const Index updates_per_value =
      writes_scan ? std::min<Index>(views, PlanarViews::kCapacity) : std::max(volume.x.size(), volume.y.size());
  choose_brick(job, budget,
               {.input = {input().x.size(), writes_scan ? volume.y.size() : views, views_to_allow_for},
                .longest_sides = {side, writes_scan ? side : std::min<Index>(side, PlanarViews::kCapacity),
                                  std::min(side, kMostSlices)},
                .most_values_on_gpu =
                    std::clamp<Index>(device.most_updates_per_launch() / updates_per_value, 4, Index{1} << 26)},
               buffers);
}

Index PlanarOperation::interleaved_bytes(const Buffers& buffers) const {
  static_assert(sizeof(PlanarRay) == sizeof(Quad));
  const int quads = quads_for(buffers.layers);
  const InterleavedVoxels voxels{
      nullptr, {}, {static_cast<int>(buffers.width), static_cast<int>(buffers.height)}, quads};
  return (writes_scan ? voxels.offset(1, quads) : (quads + 1) * buffers.width * buffers.height) *
         Index{sizeof(Quad)};
}

InputBytes PlanarOperation::input_bytes(const Job& job, const Device& device, const Buffers& buffers) const {
  InputBytes bytes = job.bytes_for_steps(device, buffers, brick_shape(buffers));
  bytes.working += interleaved_bytes(buffers);
  if (device.gpu) bytes.working += std::ssize(all_views) * Index{sizeof(PlanarView)};
  return bytes;
}

Rates PlanarOperation::rates(const Device& /*device*/) const {
  // The planner counts an update for each voxel and each z of the scan, but here the views lie along y.
  return {.relative_speed = static_cast<double>(views_to_allow_for) / static_cast<double>(all_views.size()),
          .seconds_per_step = 2e-5};
}

PlanarViews PlanarOperation::listed(Range views, const PlanarView* on_device) const {
  PlanarViews list{frame, on_device, {}};
  std::copy_n(numbers_.begin() + views.begin, views.size(), list.numbers);
  return list;
}

void PlanarOperation::add(const Step& step, void* interleaved, const PlanarView* views, const Run& run) const {
  writes_scan ? project(step, interleaved, views, run) : backproject(step, interleaved, views, run);
}

void PlanarOperation::project(const Step& step, void* interleaved, const PlanarView* views, const Run& run) const {
  const Block<const float> brick = step.input();
  const InterleavedVoxels voxels{static_cast<Quad*>(interleaved),
                                 {brick.first[0], brick.first[1]},
                                 {brick.size[0], brick.size[1]},
                                 quads_for(brick.size[2])};
  for (int axis = 0; axis < 2; ++axis) {
    if (!run({voxels.quads, voxels.along(axis), voxels.line(axis)}, InterleaveVoxels{brick, voxels, axis})) return;
  }
  const Box& pixels = step.part.output;
  for (const Range own : cut(pixels.y, PlanarViews::kCapacity)) {
    const auto [function, groups] = function_for<ProjectPlanes>(
        model, voxels.quads, voxels, step.output({pixels.x, own, step.box.z}), listed(own, views));
    if (!run({groups, own.size(), pixels.x.size()}, function)) return;
  }
}

void PlanarOperation::backproject(const Step& step, void* interleaved, const PlanarView* views,
                                  const Run& run) const {
  const Block<const float> brick = step.input();
  const int quads = quads_for(brick.size[2]);
  const InterleavedPixels pixels{static_cast<PlanarRay*>(interleaved),
                                 static_cast<Quad*>(interleaved) + step.box.x.size() * step.box.y.size(),
                                 brick.first[0], brick.size[0], brick.size[1]};
  const PlanarViews list = listed(step.box.y, views);
  if (!run({quads, pixels.views, pixels.columns}, InterleavePixels{brick, pixels, model, list})) return;
  const Box& voxels = step.part.output;
  const auto [function, groups] =
      function_for<BackprojectPlanes>(model, quads, pixels, step.output({voxels.x, voxels.y, step.box.z}), list);
  run({groups, voxels.y.size(), voxels.x.size()}, function);
}

}  // namespace ctrecon
