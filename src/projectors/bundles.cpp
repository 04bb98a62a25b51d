#include "projectors/bundles.hpp"

#include <Eigen/Geometry>

#include "ctrecon/grid.hpp"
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
    const Eigen::Vector3d half = GridSize(volume.x.size(), volume.y.size(), volume.z.size()).cast<double>() / 2;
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

/// Returns the number of voxels that a bundle of these views spans in a typical slice.
double typical_patch(const Tracing& tracing, Range views, const Box& scan, const Box& volume) {
  const double column = middle_of(scan.x.size());
  const double row = middle_of(scan.y.size());
  const int axis = ray_of(Model::interpolated, tracing.frame, tracing.views[views.begin].rays, column, row).axis;
  double sum = 0;
  for (const double fraction : {0.25, 0.75}) {
    const double slice = fraction * static_cast<double>(shape_of(volume)[2 - axis]);
    Eigen::AlignedBox2d patch;
    for (Index view = views.begin; view < views.end; ++view) {
      for (int corner = 0; corner < 4; ++corner) {
        const RayLine line =
            line_of<false>(tracing.frame, tracing.views[view].rays, column + (corner & 1) * kBundleColumns,
                           row + (corner >> 1) * kBundleRows);
        patch.extend(Eigen::Vector2d(line.crossing(axis, slice).position));
      }
    }
    constexpr double kBorder = 3;
    sum += (patch.sizes().array() + kBorder).prod();
  }
  return sum / 2;
}

constexpr Index kBundleRays = Index{kBundleViews} * kBundleColumns * kBundleRows;

}  // namespace

bool suits_bundles(const Shape& brick) { return std::ranges::min(brick) >= Index{3} * kBundleRows; }

bool fills_bundles(const Box& pixels, Index processors) {
  constexpr Index kLeastBundlesPerProcessor = 4;
  // The rays of a circle are shared between the launches for two main axes.
  const Index rays_per_launch =
      pixels.x.size() * pixels.y.size() * std::min(pixels.z.size(), kMostBundledViews) / 2;
  return pixels.z.size() >= Index{3} * kBundleViews && pixels.y.size() >= Index{3} * kBundleRows &&
         rays_per_launch >= kLeastBundlesPerProcessor * processors * kBundleRays;
}

bool forms_bundles(const Tracing& tracing, const Box& scan, const Box& volume) {
  if (tracing.frame.curvature != 0) return false;
  for (Index index = 0; index < scan.z.size(); ++index) {
    const TracedView& view = tracing.views[index];
    if (view.starts_near(volume) || !runs_are_straight(tracing.frame, view, volume)) return false;
  }
  // Copying a larger patch to shared memory would take most of the time that is saved.
  constexpr double kLargestPatch = 0.3 * kBundleRays;
  Index close_views = 0;
  for (const Range views : cut(scan.z, kBundleViews))
    close_views += typical_patch(tracing, views, scan, volume) <= kLargestPatch ? views.size() : 0;
  return 4 * close_views >= 3 * scan.z.size();
}

}  // namespace ctrecon
