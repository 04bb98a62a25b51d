#include "projectors/planar_projector.hpp"

#include <numeric>
#include <utility>

#include "ctrecon/geometry.hpp"
#include "ctrecon/grid.hpp"
#include "geometry/tracing.hpp"

namespace ctrecon {
namespace {

/// The functions of one model, in the form that PlanarWork::run_for_quads() takes.
template <Model kModel>
struct PlanarFunctionsOf {
  template <int kQuads>
  using Project = ProjectPlanes<kModel, kQuads>;
  template <int kQuads>
  using Backproject = BackprojectPlanes<kModel, kQuads>;
};

PlanarView planar_view(const TracedView& view) {
  const float(&column)[4] = view.shadow.matrix.column;
  const float(&depth)[4] = view.shadow.matrix.depth;
  return {{column[0], column[1], column[3], view.shadow.column_slack},
          {depth[0], depth[1], depth[3], std::max(std::abs(depth[0]), std::abs(depth[1]))},
          view.shadow,
          view.rays};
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

bool PlanarProjector::serves(const Geometry& geometry, const Grid& grid, Model model) {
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

PlanarProjector::PlanarProjector(const Geometry& geometry, const Grid& grid, Model model, bool is_projection,
                                 Index batch)
    : PlanarOperation(grid.shape(), geometry.shape(), is_projection, batch), model_(model) {
  const Tracing tracing(geometry, grid);
  frame_ = tracing.frame;
  for (const TracedView& view : tracing.views) all_views_.push_back(planar_view(view));
  select({});
}

bool PlanarProjector::select(std::span<const Index> views) {
  std::vector<int> numbers(views.empty() ? all_views_.size() : views.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  std::ranges::transform(views, numbers.begin(), [](Index view) { return static_cast<int>(view); });
  scan.y = {0, std::ssize(numbers)};
  return std::exchange(numbers_, numbers) != numbers;
}

Index PlanarProjector::scratch_quads(const Buffers& buffers) const {
  static_assert(sizeof(PlanarRay) == sizeof(Quad));
  return writes_scan ? interleaved_quads(buffers)
                     : (quads_for(buffers.layers) + 1) * buffers.width * buffers.height;
}

PlanarViews PlanarProjector::listed(Range views, const PlanarWork& work) const {
  PlanarViews list{frame_, work.table<PlanarView>(0), {}};
  std::copy_n(numbers_.begin() + views.begin, views.size(), list.numbers);
  return list;
}

template <Model kModel>
void PlanarProjector::project(const Step& step, const PlanarWork& work) const {
  const InterleavedVoxels voxels = interleave_voxels(step, work, nullptr);
  const Box& pixels = step.part.output;
  for (const Range views : cut(pixels.y, PlanarViews::kCapacity)) {
    if (!work.run_for_quads<PlanarFunctionsOf<kModel>::template Project>(
            voxels.quads, views.size(), pixels.x.size(), voxels, step.output({pixels.x, views, step.box.z}),
            listed(views, work))) {
      return;
    }
  }
}

template <Model kModel>
void PlanarProjector::backproject(const Step& step, const PlanarWork& work) const {
  const Block<const float> brick = step.input();
  const int quads = quads_for(brick.size[2]);
  const InterleavedPixels pixels{reinterpret_cast<PlanarRay*>(work.scratch),
                                 work.scratch + step.box.x.size() * step.box.y.size(), brick.first[0],
                                 brick.size[0], brick.size[1]};
  const PlanarViews views = listed(step.box.y, work);
  if (!work.run({quads, pixels.views, pixels.columns}, InterleavePixels{brick, pixels, kModel, views})) return;
  const Box voxels{step.part.output.x, step.part.output.y, step.box.z};
  work.run_for_quads<PlanarFunctionsOf<kModel>::template Backproject>(quads, voxels.y.size(), voxels.x.size(),
                                                                      pixels, step.output(voxels), views);
}

void PlanarProjector::add(const Step& step, const PlanarWork& work) const {
  if (model_ == Model::siddon)
    return writes_scan ? project<Model::siddon>(step, work) : backproject<Model::siddon>(step, work);
  writes_scan ? project<Model::interpolated>(step, work) : backproject<Model::interpolated>(step, work);
}

}  // namespace ctrecon
