#include "geometry/footprints.hpp"

#include <fmt/core.h>

#include <Eigen/Geometry>
#include <variant>

#include "ctrecon/errors.hpp"
#include "ctrecon/grid.hpp"
#include "geometry/beam.hpp"
#include "geometry/curved_detector.hpp"
#include "geometry/grid_frame.hpp"
#include "geometry/regions.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// The tangent of 80 degrees. A voxel's shadow along steeper rays is much taller than the model takes it to be.
constexpr double kSteepestTangent = 5.67;

/// Returns the shape of the shadows in a view. One side of a voxel suffices if the voxel is about as small as a
/// pixel, and no ray runs nearly along that side. It takes fewer pixels than the trapezoid, and so is faster.
ShadowShape shape_for(const FootprintView& view, double first_column, double end_column) {
  constexpr double kWidestBoxInPixels = 1.3;
  constexpr double kLeastShareOfTheOtherSide = 0.35;
  const auto sides_at = [&](double column) {
    return Eigen::Array2d(view.column[0] - column * view.depth[0], view.column[1] - column * view.depth[1]);
  };
  const Eigen::Array2d first = sides_at(first_column);
  const Eigen::Array2d last = sides_at(end_column);
  const Eigen::Array2d middle = (first + last) / 2;
  // The tolerance keeps rounding from deciding for the views at 45 degrees.
  const int side = std::abs(middle.x()) * (1 + 1e-5) >= std::abs(middle.y()) ? 0 : 1;
  for (const Eigen::Array2d& end : {first, last}) {
    if (end[side] * middle[side] <= 0 || std::abs(end[side]) < kLeastShareOfTheOtherSide * std::abs(end[1 - side]))
      return ShadowShape::both_sides;
  }
  if (middle.matrix().norm() > kWidestBoxInPixels) return ShadowShape::both_sides;
  return side == 0 ? ShadowShape::side_along_x : ShadowShape::side_along_y;
}

/// Sets the footprint, but for its shape, and the secants of a view with an upright detector.
void describe_upright(const Geometry& geometry, const View& view, const Grid& grid, ShadowedView& described) {
  using Eigen::Vector3d;
  const bool parallel = is_parallel(geometry.beam());
  const Vector3d& voxel = grid.voxel_size();
  const double diagonal = voxel.head<2>().norm();
  const Vector3d origin = grid.position(grid.size().x() / 2, grid.size().y() / 2, 0) - voxel / 2;
  const auto to_corner = [](Index count) { return count % 2 == 0 ? 0 : -0.5; };
  const Vector3d corner = view.detector_middle + to_corner(geometry.columns()) * view.column_step +
                          to_corner(geometry.rows()) * view.row_step;
  const double width = view.column_step.head<2>().norm();
  const double height = view.row_step.z();
  const Vector3d level = Vector3d(view.column_step.x(), view.column_step.y(), 0) / width;
  Vector3d ray = parallel ? view.source : corner - view.source;
  Vector3d normal = level.cross(Vector3d::UnitZ());
  if (normal.dot(ray) < 0) normal = -normal;
  const double to_detector = normal.dot(ray);
  ray /= to_detector;

  // The ray of the corner passes `reference` at depth 1, where a pixel is `shrink` times its real size.
  const double to_volume = std::max((origin - view.source).head<2>().norm(), diagonal);
  const Vector3d reference =
      parallel ? Vector3d(corner + normal.dot(origin - corner) * ray) : Vector3d(view.source + to_volume * ray);
  const double shrink = parallel ? 1 : to_volume / to_detector;
  const auto form_of = [&](const Vector3d& per_mm) {
    return Vector3d(per_mm.x() * voxel.x(), per_mm.y() * voxel.y(), per_mm.dot(origin - reference));
  };
  const Vector3d distance = form_of(normal);
  const Vector3d column = form_of((level - level.dot(ray) * normal) / (width * shrink));
  Vector3d rise = (ray.z() * distance + view.column_step.z() * shrink * column) / voxel.z();
  rise.z() += (reference.z() - origin.z()) / voxel.z();
  const double per_distance = parallel ? 0 : 1 / to_volume;

  FootprintView& footprint = described.footprint;
  footprint.slice = static_cast<int>(std::round(std::clamp(rise.z(), -1e9, 1e9)));
  Eigen::Vector3f::Map(footprint.column) = column.cast<float>();
  Eigen::Vector3f::Map(footprint.depth) = (per_distance * distance + Vector3d::UnitZ()).cast<float>();
  Eigen::Vector3f::Map(footprint.height) = (rise - footprint.slice * Vector3d::UnitZ()).cast<float>();
  footprint.diagonal_depth = static_cast<float>(per_distance * diagonal);
  footprint.row_height = static_cast<float>(height * shrink / voxel.z());
  footprint.area = static_cast<float>(voxel.x() * voxel.y() / (width * shrink));

  const Vector3d steps = Vector3d(width, view.column_step.z(), height) * (parallel ? 0 : 1 / to_detector);
  Eigen::Vector2f::Map(described.secants.sideways) =
      Eigen::Vector2d(steps[0], level.dot(ray) + steps[0] / 2).cast<float>();
  Eigen::Vector3f::Map(described.secants.upward) =
      Vector3d(steps[1], steps[2], ray.z() + (steps[1] + steps[2]) / 2).cast<float>();
}

/// Returns the tangent of the steepest ray's angle to the plane z = 0, judged by the detector's corners and middle.
double steepest_tangent(const Geometry& geometry, const View& view) {
  if (is_parallel(geometry.beam())) return std::abs(view.source.z()) / view.source.head<2>().norm();
  const CurvedDetector detector(view, geometry.detector_radius());
  double steepest = 0;
  for (const double column : {-0.5, 0.0, 0.5}) {
    for (const double row : {-0.5, 0.0, 0.5}) {
      const Eigen::Vector3d ray = detector.ray(column * static_cast<double>(geometry.columns()),
                                               row * static_cast<double>(geometry.rows()));
      steepest = std::max(steepest, std::abs(ray.z()) / ray.head<2>().norm());
    }
  }
  return steepest;
}

/// Returns whether the rays meet voxels so near the source that their shadows cannot be taken as linear.
bool source_is_too_near(const View& view, const Grid& grid, double steepest) {
  const double level = 2 * grid.voxel_size().head<2>().norm();
  const Eigen::Array3d reach = grid.size().cast<double>().array() * grid.voxel_size().array() / 2 +
                               Eigen::Array3d(level, level, level * steepest);
  return ((view.source - grid.center()).array().abs() < reach).all();
}

/// The pixels of the virtual detector follow voxels that are smaller than the real pixels, whose edges would
/// otherwise be blurred. The time then goes to the voxels, so it hardly grows.
double fineness_for(const Geometry& geometry, const Grid& grid) {
  const Eigen::Array2d voxel(grid.voxel_size().head<2>().maxCoeff(), grid.voxel_size().z());
  return std::clamp(std::floor((ray_spacing(geometry, grid) / voxel).minCoeff() + 0.3), 1.0, kFinestResampling);
}

/// Returns the table of the views, or the obstacle.
std::variant<std::vector<ShadowedView>, std::string> try_views(const Geometry& geometry, const Grid& grid) {
  if (is_rotated(grid)) return try_views(in_frame_of(grid, geometry), unrotated(grid));
  const bool resamples = !is_upright(geometry) || geometry.detector_radius() > 0;
  const double fineness = fineness_for(geometry, grid);
  std::vector<View> upright_views;
  std::vector<ShadowedView> views;
  for (const View& view : geometry.views()) {
    const double steepest = steepest_tangent(geometry, view);
    const std::optional<UprightView> upright = resamples ? upright_view(geometry, view, fineness) : std::nullopt;
    if (!(steepest <= kSteepestTangent))
      return fmt::format("some rays of view {} run within 10 degrees of the volume's z axis", views.size());
    if (resamples && !upright)
      return fmt::format("the rays of view {} cannot all be resampled onto an upright detector", views.size());
    if (!is_parallel(geometry.beam()) && source_is_too_near(view, grid, steepest))
      return fmt::format("the source of view {} lies inside the volume or within three voxels of it", views.size());

    ShadowedView described{};
    if (upright) {
      // All views of a circular scan have the same map but for rounding, and can then be resampled together.
      const std::optional<PixelMap> first = views.empty() ? std::nullopt : views.front().map;
      described.map = first && are_alike(*first, upright->map) ? *first : upright->map;
    }
    describe_upright(geometry, upright_views.emplace_back(upright ? upright->view : view), grid, described);
    views.push_back(described);
  }

  const Tracing tracing(Geometry(geometry.rows(), geometry.columns(), upright_views, geometry.beam()), grid);
  const Index middle_column = geometry.columns() / 2;
  for (std::size_t i = 0; i < views.size(); ++i) {
    ShadowedView& view = views[i];
    view.bounds = tracing.views[i];
    // The bounds concern the rays to the pixels' centers. A slack of 1 widens them by a pixel or more.
    view.bounds.shadow.column_slack += 1;
    view.bounds.shadow.row_slack += 1;
    const Window met =
        view.bounds.window(whole(grid.shape()), view.upright_pixels(window_of(whole(geometry.shape()))));
    view.footprint.shape = shape_for(view.footprint, static_cast<double>(met.column_begin - middle_column),
                                     static_cast<double>(met.column_end - middle_column));
  }
  return views;
}

}  // namespace

Window ShadowedView::pixels_met(const Box& voxels, const Window& within) const {
  const Window upright = bounds.window(voxels, upright_pixels(within));
  return map ? detector_window(*map, upright, within) : upright;
}

std::optional<std::string> obstacle_to_footprints(const Geometry& geometry, const Grid& grid) {
  const auto result = try_views(geometry, grid);
  const auto* const obstacle = std::get_if<std::string>(&result);
  return obstacle != nullptr ? std::optional(*obstacle) : std::nullopt;
}

std::vector<ShadowedView> shadowed_views(const Geometry& geometry, const Grid& grid) {
  auto result = try_views(geometry, grid);
  if (const auto* const obstacle = std::get_if<std::string>(&result)) {
    throw InputError(format_message(
        "the footprint projector cannot serve this scan, because {}; use `model=interpolated`", *obstacle));
  }
  return std::get<std::vector<ShadowedView>>(std::move(result));
}

}  // namespace ctrecon
