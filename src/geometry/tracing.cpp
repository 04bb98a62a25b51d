#include "geometry/tracing.hpp"

#include <Eigen/Geometry>

#include "ctrecon/grid.hpp"
#include "geometry/beam.hpp"

namespace ctrecon {
namespace {

using Eigen::AlignedBox3d;
using Eigen::Vector3d;
using Eigen::Vector4d;

/// Shrinks a box toward those of its points for which side . (x, y, z, 1) >= 0 holds for every side. The result
/// contains all such points, and may contain others.
AlignedBox3d tightened(AlignedBox3d box, const std::array<Vector4d, 4>& sides) {
  for (int round = 0; round < 2; ++round) {
    for (const Vector4d& side : sides) {
      const double most =
          side[3] + side.head<3>().cwiseProduct(box.min()).cwiseMax(side.head<3>().cwiseProduct(box.max())).sum();
      if (most < 0) return {};
      for (int axis = 0; axis < 3; ++axis) {
        if (side[axis] > 0) box.min()[axis] = std::max(box.min()[axis], box.max()[axis] - most / side[axis]);
        if (side[axis] < 0) box.max()[axis] = std::min(box.max()[axis], box.min()[axis] - most / side[axis]);
      }
    }
  }
  return box;
}

AlignedBox3d within_reach(const Box& voxels) {
  const Vector3d reach = Vector3d::Constant(kRayReach);
  return {GridSize(voxels.x.begin, voxels.y.begin, voxels.z.begin).cast<double>() - reach,
          GridSize(voxels.x.end - 1, voxels.y.end - 1, voxels.z.end - 1).cast<double>() + reach};
}

Vector4d widened(const float (&form)[4]) { return Eigen::Vector4f::Map(form).cast<double>(); }

ViewRays rays_of(const Geometry& geometry, const View& view, const Grid& grid) {
  const Vector3d first_pixel = view.detector_middle - middle_of(geometry.columns()) * view.column_step -
                               middle_of(geometry.rows()) * view.row_step;
  const bool parallel = is_parallel(geometry.beam());
  ViewRays rays{};
  const auto set = [&](double(&to)[3], const Vector3d& mm) {
    Vector3d::Map(to) = (grid.axes().transpose() * mm).cwiseQuotient(grid.voxel_size());
  };
  set(rays.origin, (parallel ? first_pixel : view.source) - grid.position(0, 0, 0));
  set(rays.direction, parallel ? view.source : first_pixel - view.source);
  set(rays.column_step, view.column_step);
  set(rays.row_step, view.row_step);
  return rays;
}

ShadowBounds shadow_bounds_of(const ViewRays& rays, bool parallel, const Box& scan, const Box& volume) {
  // This solves voxel - origin = a column_step + b row_step + t direction. The pixel is (a, b) in a parallel beam,
  // and (a / t, b / t) in a cone beam.
  Eigen::Matrix3d steps;
  steps << Vector3d::Map(rays.column_step), Vector3d::Map(rays.row_step), Vector3d::Map(rays.direction);
  Eigen::Matrix<double, 3, 4> forms;
  forms.leftCols<3>() = steps.inverse();
  forms.col(3) = -forms.leftCols<3>() * Vector3d::Map(rays.origin);
  if (parallel) forms.row(2) << 0, 0, 0, 1;
  const Vector4d farthest = within_reach(volume).max().homogeneous();
  forms /= forms.row(2).cwiseAbs().dot(farthest);

  ShadowBounds shadow{};
  Eigen::Vector4f::Map(shadow.matrix.column) = forms.row(0).cast<float>();
  Eigen::Vector4f::Map(shadow.matrix.row) = forms.row(1).cast<float>();
  Eigen::Vector4f::Map(shadow.matrix.depth) = forms.row(2).cast<float>();
  // The slack allows for 16 float32 roundings of the largest terms. The depth's terms are now at most 1.
  const auto slack = [&](int form, Range pixels) {
    return static_cast<float>(1e-6 * (forms.row(form).cwiseAbs().dot(farthest) + static_cast<double>(pixels.end)));
  };
  shadow.column_slack = slack(0, scan.x);
  shadow.row_slack = slack(1, scan.y);
  return shadow;
}

/// Returns a rectangle of the detector's plane through which the rays of all these pixels pass.
PixelRectangle crossings_of(const Window& pixels, const DetectorBend& bend) {
  const PixelRectangle centers{{static_cast<float>(pixels.column_begin), static_cast<float>(pixels.row_begin)},
                               {static_cast<float>(pixels.column_end - 1), static_cast<float>(pixels.row_end - 1)}};
  return bend.is_flat() ? centers : bend.on_plane(centers);
}

/// Returns a window that holds every pixel whose ray has this main axis.
Window window_of_axis(const TracedView& view, bool parallel, const Box& scan, int axis) {
  const ViewRays& rays = view.rays;
  const auto component = [&](int i) {
    return Vector4d(parallel ? 0 : rays.column_step[i], parallel ? 0 : rays.row_step[i], 0, rays.direction[i]);
  };
  const PixelRectangle area = crossings_of(window_of(scan), view.shadow.bend);
  const AlignedBox3d detector(Vector3d(area.low[0], area.low[1], 0), Vector3d(area.high[0], area.high[1], 0));
  const Vector4d first = component(across(axis, 0));
  const Vector4d second = component(across(axis, 1));
  AlignedBox3d pixels;
  for (const double heading : {-1, 1}) {
    const Vector4d along = heading * (1 + 4 * kAxisTie) * component(axis);
    pixels.extend(tightened(detector, {along - first, along + first, along - second, along + second}));
  }
  if (pixels.isEmpty()) return {};
  if (!view.shadow.bend.is_flat()) {
    const Eigen::AlignedBox3f met = pixels.cast<float>();
    return view.shadow.pixels_behind({{met.min().x(), met.min().y()}, {met.max().x(), met.max().y()}},
                                     window_of(scan));
  }
  const Eigen::Array3i low = pixels.min().array().floor().cast<int>();
  const Eigen::Array3i high = pixels.max().array().ceil().cast<int>();
  return {low.x(), high.x() + 1, low.y(), high.y() + 1};
}

RayStart start_of(const ViewRays& rays, bool parallel, int axis) {
  constexpr double kBeyondAnyVolume = 0x1p22;
  const double at =
      parallel ? -kBeyondAnyVolume : std::clamp(rays.origin[axis], -kBeyondAnyVolume, kBeyondAnyVolume);
  return {static_cast<int>(std::round(at)), static_cast<float>(at - std::round(at))};
}

}  // namespace

Window window_of(const Box& pixels) {
  return {static_cast<int>(pixels.x.begin), static_cast<int>(pixels.x.end), static_cast<int>(pixels.y.begin),
          static_cast<int>(pixels.y.end)};
}

Window intersection(const Window& a, const Window& b) {
  return {std::max(a.column_begin, b.column_begin), std::min(a.column_end, b.column_end),
          std::max(a.row_begin, b.row_begin), std::min(a.row_end, b.row_end)};
}

Window TracedView::window(const Box& voxels, const Window& within) const {
  if (within.empty()) return {};
  const Eigen::AlignedBox3f box = within_reach(voxels).cast<float>();
  return shadow.window({box.min().x(), box.min().y(), box.min().z()}, {box.max().x(), box.max().y(), box.max().z()},
                       within);
}

Box TracedView::voxels_met(const Window& pixels, const Box& voxels) const {
  if (pixels.empty()) return {};
  const Vector4d depth = widened(shadow.matrix.depth);
  const Vector4d column = widened(shadow.matrix.column);
  const Vector4d row = widened(shadow.matrix.row);
  const Vector4d column_slack(0, 0, 0, shadow.column_slack);
  const Vector4d row_slack(0, 0, 0, shadow.row_slack);
  const PixelRectangle area = crossings_of(pixels, shadow.bend);
  const AlignedBox3d met =
      tightened(within_reach(voxels),
                {column - area.low[0] * depth + column_slack, area.high[0] * depth - column + column_slack,
                 row - area.low[1] * depth + row_slack, area.high[1] * depth - row + row_slack});
  if (met.isEmpty()) return {};
  const auto range = [&](int axis) {
    return Range{static_cast<Index>(std::ceil(met.min()[axis] - kRayReach)),
                 static_cast<Index>(std::floor(met.max()[axis] + kRayReach)) + 1};
  };
  return intersection(Box{range(0), range(1), range(2)}, voxels);
}

bool TracedView::starts_near(const Box& voxels) const {
  const AlignedBox3d box = within_reach(voxels);
  const Vector4d depth = widened(shadow.matrix.depth);
  const Vector3d normal = depth.head<3>();
  return depth[3] + normal.cwiseProduct(box.min()).cwiseMin(normal.cwiseProduct(box.max())).sum() < 1e-5;
}

Tracing::Tracing(const Geometry& geometry, const Grid& grid) {
  const Box scan = whole(geometry.shape());
  frame.parallel = is_parallel(geometry.beam());
  if (geometry.detector_radius() > 0) frame.curvature = static_cast<float>(1 / geometry.detector_radius());
  for (int axis = 0; axis < 3; ++axis) {
    frame.voxel_size[axis] = static_cast<float>(grid.voxel_size()[axis]);
    frame.middle[axis] = static_cast<int>(grid.size()[axis] / 2);
  }
  for (const View& view : geometry.views()) {
    TracedView& traced = views.emplace_back();
    traced.rays = rays_of(geometry, view, grid);
    traced.shadow = shadow_bounds_of(traced.rays, frame.parallel, scan, whole(grid.shape()));
    traced.shadow.bend = {geometry, view, middle_of(geometry.columns()), middle_of(geometry.rows())};
    for (int axis = 0; axis < 3; ++axis) {
      traced.by_axis[axis] = window_of_axis(traced, frame.parallel, scan, axis);
      traced.starts[axis] = start_of(traced.rays, frame.parallel, axis);
      axes[axis] |= !traced.by_axis[axis].empty();
    }
  }
}

}  // namespace ctrecon
