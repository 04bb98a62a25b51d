#include "projectors/bundles.hpp"

#include <Eigen/Geometry>

#include "geometry/straight_runs.hpp"

namespace ctrecon {
namespace {

/// Returns whether the rays of kBundleRows neighbouring rows count as a straight run in every slice. All lengths
/// are in voxels.
bool runs_are_straight(const RayFrame& frame, const TracedView& view, const Box& volume) {
  const Eigen::Vector3d::ConstMapType row_step(view.rays.row_step);
  const Eigen::Vector3d::ConstMapType column_step(view.rays.column_step);
  // In a parallel beam the steps are the same everywhere. In a cone they grow with the depth.
  double most_magnification = 1;
  double inverse_distance = 0;
  if (!frame.parallel) {
    Eigen::Vector3d per_depth = column_step.cross(row_step);
    per_depth /= per_depth.dot(Eigen::Vector3d::Map(view.rays.direction));
    const Eigen::Vector3d half = Eigen::Vector3d(volume.x.size(), volume.y.size(), volume.z.size()) / 2;
    most_magnification =
        per_depth.dot(half - Eigen::Vector3d::Map(view.rays.origin)) + per_depth.cwiseAbs().dot(half);
    inverse_distance = per_depth.norm();
  }
  constexpr double kWidestColumnStep = 4;
  if (!(most_magnification * column_step.norm() <= kWidestColumnStep)) return false;
  for (int axis = 0; axis < 3; ++axis) {
    if (view.by_axis[axis].empty()) continue;
    const double step = most_magnification * (row_step.lpNorm<Eigen::Infinity>() + std::abs(row_step[axis]));
    // The main component of a ray's direction is at least its length over the root of 3. From row to row it changes
    // by at most this fraction, which bends the run into a parabola.
    const double recession = std::sqrt(3.0) * std::abs(row_step[axis]) * inverse_distance;
    const double deviation = step * recession * kBundleRows * kBundleRows / 8;
    if (!(step * kBundleRows <= kLongestStraightRun && deviation <= kStraightnessTolerance)) return false;
  }
  return true;
}

/// Returns the number of voxels that a bundle spans in a typical slice, if it begins with these two views.
double typical_patch(const RayFrame& frame, const ViewRays& view, const ViewRays& next, const Box& scan,
                     const Box& volume) {
  const double column = middle_of(scan.x.size());
  const double row = middle_of(scan.y.size());
  const int axis = ray_of(Model::interpolated, frame, view, column, row).axis;
  const auto crossing = [&](const ViewRays& rays, int more_columns, int more_rows, double slice) {
    const RayLine line = line_of(frame, rays, column + more_columns, row + more_rows);
    return Eigen::Array2d(line.position_at(axis, 0, slice), line.position_at(axis, 1, slice));
  };
  double sum = 0;
  for (const double fraction : {0.25, 0.75}) {
    const double slice = fraction * static_cast<double>(shape_of(volume)[2 - axis]);
    const Eigen::Array2d first = crossing(view, 0, 0, slice);
    constexpr double kBorder = 3;
    sum += (kBundleViews * (crossing(next, 0, 0, slice) - first).abs() +
            (crossing(view, kBundleColumns, 0, slice) - first).abs() +
            (crossing(view, 0, kBundleRows, slice) - first).abs() + kBorder)
               .prod();
  }
  return sum / 2;
}

constexpr Index kBundleRays = Index{kBundleViews} * kBundleColumns * kBundleRows;

}  // namespace

bool suits_bundles(const Shape& brick) { return std::ranges::min(brick) >= Index{3} * kBundleRows; }

bool fills_bundles(const Box& pixels, Index processors) {
  // The rays of a circle are shared between the launches for two main axes.
  const Index rays_per_launch =
      pixels.x.size() * pixels.y.size() * std::min(pixels.z.size(), kMostBundledViews) / 2;
  return pixels.z.size() >= Index{3} * kBundleViews && pixels.y.size() >= Index{3} * kBundleRows &&
         rays_per_launch >= processors * kBundleRays;
}

bool forms_bundles(const Tracing& tracing, const Box& scan, const Box& volume) {
  if (tracing.frame.curvature != 0) return false;
  // Copying a larger patch to shared memory would take most of the time that is saved.
  constexpr double kLargestPatch = 0.3 * kBundleRays;
  Index close_views = 0;
  for (Index index = 0; index < scan.z.size(); ++index) {
    const TracedView& view = tracing.views[index];
    if (view.starts_near(volume) || !runs_are_straight(tracing.frame, view, volume)) return false;
    const ViewRays& next = tracing.views[std::min(index + 1, scan.z.size() - 1)].rays;
    close_views += typical_patch(tracing.frame, view.rays, next, scan, volume) <= kLargestPatch ? 1 : 0;
  }
  return 10 * close_views >= 9 * scan.z.size();
}

}  // namespace ctrecon
