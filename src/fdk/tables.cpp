#include "fdk/tables.hpp"

#include <fmt/core.h>

#include <Eigen/Geometry>
#include <set>

#include "base/notice.hpp"
#include "corrections/repair.hpp"
#include "corrections/stages/interpolation.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/fdk.hpp"
#include "fdk/circles.hpp"
#include "fdk/helix.hpp"
#include "fdk/orbit.hpp"
#include "fdk/ramp.hpp"
#include "geometry/beam.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// `geometry` is in the axis's frame.
void check_source_stays_outside(const Geometry& geometry, const Grid& grid, const Perspective& perspective) {
  for (Index view = 0; view < std::ssize(geometry.views()); ++view) {
    if (perspective.lies_ahead(view)) continue;
    const Eigen::Vector3d extent = grid.size().cast<double>().cwiseProduct(grid.voxel_size());
    throw InputError(format_message(
        "the volume, {:.4g} x {:.4g} x {:.4g} mm about ({:.4g}, {:.4g}, {:.4g}), reaches the source's path, {:.4g} "
        "mm from the axis; all lengths are mm, so check `source_to_axis`, `voxel_size`, `shape` and `center`",
        extent.x(), extent.y(), extent.z(), grid.center().x(), grid.center().y(), grid.center().z(),
        geometry.views()[view].source.head<2>().norm()));
  }
}

/// Returns the weights of a view that stands for `arc` radians. For an upright detector at the distance D from the
/// source, a source at the radius R and a column pitch t, the scale is arc * D / (R t). A tilted detector has D and
/// t measured in the orbit's plane. Its scale also makes up for the depths, which the kernels measure along its
/// normal.
ViewWeights weights_of(const Geometry& geometry, Index view, double arc, double angle) {
  const SourceFrame frame(geometry.views()[view], geometry.beam());
  const Box scan = whole(geometry.shape());
  const Eigen::Vector3d ray =
      frame.middle_ray + middle_offset(scan.x) * frame.column_step + middle_offset(scan.y) * frame.row_step;

  ViewWeights weights{};
  Eigen::Vector3f::Map(weights.middle_ray) = (ray / frame.radius).cast<float>();
  Eigen::Vector3f::Map(weights.column_step) = (frame.column_step / frame.radius).cast<float>();
  Eigen::Vector3f::Map(weights.row_step) = (frame.row_step / frame.radius).cast<float>();
  const Eigen::Vector3d level_normal = frame.column_step.cross(Eigen::Vector3d::UnitZ()).normalized();
  const double distance = level_normal.dot(ray);
  const bool parallel = is_parallel(geometry.beam());
  const double nearness = parallel ? 1 : frame.column_step.cross(frame.row_step).normalized().dot(ray) / distance;
  weights.scale = static_cast<float>(arc * std::abs(distance) * nearness * nearness /
                                     (frame.radius * frame.column_step.head<2>().norm()));
  weights.recession = parallel ? 0 : static_cast<float>(level_normal.dot(frame.row_step) / distance);
  weights.angle = static_cast<float>(angle);
  return weights;
}

/// Returns a callback that passes each notice on only once, as the circles of a stack give the same ones.
NoticeCallback without_repeats(const NoticeCallback& on_notice) {
  return [on_notice, given = std::make_shared<std::set<std::string>>()](std::string_view notice) {
    if (given->emplace(notice).second) notify(on_notice, std::string(notice));
  };
}

/// Each of a row's two tails may take half of the zeros that pad the row for the filter.
Extension extension_of(const Fan& fan, Index columns) {
  const auto wide = static_cast<float>(fan.wide / fan.pixel);
  const auto narrow = static_cast<float>(fan.narrow / fan.pixel);
  const Index longest = (columns - 1) / 2;
  return {{fan.wide_at_last_column ? narrow : wide, fan.wide_at_last_column ? wide : narrow},
          static_cast<float>(longest),
          static_cast<float>(probe_inset(static_cast<int>(columns)))};
}

/// Returns the columns that an offset detector keeps after filtering. The ramp filter spreads each row past its
/// short edge, and voxels that only the long side sees fall there in half of the views.
Range columns_with_mirror_image(const Fan& fan, Index columns) {
  const auto extra = std::min(static_cast<Index>(std::ceil((fan.wide - fan.overlap) / fan.pixel)), columns);
  return fan.wide_at_last_column ? Range{-extra, columns} : Range{0, columns + extra};
}

}  // namespace

FdkTables::FdkTables(const Geometry& geometry, const Grid& grid, const FdkOptions& options) {
  check_filter(options);
  const Trajectory trajectory(geometry);
  travels = trajectory.travels();
  const Geometry filtered = travels && trajectory.circles.empty() ? weigh_helix(trajectory, grid, options)
                                                                  : weigh_circles(trajectory, grid, options);
  if (!resampling.empty()) check_resampled_width(trajectory.geometry, filtered, options.on_notice);
  if (options.extend_rows) extension = extension_of(Fan(filtered), filtered.columns());
  halo_rows = kRepairRows;
  const auto orbit_radius = [&](const View& view, const Grid& /*grid*/) {
    return (trajectory.to_axis_frame * view.source).head<2>().norm();
  };
  perspective = Perspective(resampling.empty() ? geometry : moved(filtered, trajectory.to_axis_frame.inverse()),
                            grid, orbit_radius);
  check_source_stays_outside(filtered, grid, perspective);
  if (is_fan_beam(trajectory, grid)) {
    for (ViewMatrix<double>& matrix : perspective.matrices) std::ranges::fill(matrix.row, 0);
    weighting = "fan beam, " + weighting;
  } else {
    // Repeating the first and the last row gives a voxel its full value up to the detector's very edge.
    perspective.sampled_rows = {-1, filtered.rows() + 1};
  }
  regularity = Regularity(perspective, travels);
  fft_length = fft_length_for(filtered_columns.size());
  spectrum = ramp_spectrum(options, fft_length);
}

Geometry FdkTables::weigh_helix(const Trajectory& trajectory, const Grid& grid, const FdkOptions& options) {
  const Helix helix(trajectory, grid, options.on_notice);
  const Geometry& filtered = helix.detector().geometry;
  resampling = {interpolation_stage(helix.detector(), trajectory.geometry.shape())};
  if (const std::optional<SlopedRays> rays = helix.rays())
    resampling.push_back(helix_derivative_stage(*rays, helix.fit().angles, filtered.shape()));
  for (Index view = 0; view < filtered.shape()[0]; ++view)
    weights.push_back(weights_of(filtered, view, helix.fit().arcs[view], 0));
  circles = {{.voxel_weights = helix.weights_for(grid, trajectory)}};
  turns = helix.turns();
  weighting = helix.name();
  filtered_columns = {0, filtered.columns()};
  mask = voxels_to_keep(options.mask, grid, trajectory, helix.region(), options.on_notice);
  return filtered;
}

Geometry FdkTables::weigh_circles(const Trajectory& trajectory, const Grid& grid, const FdkOptions& options) {
  const Circles scan(trajectory);
  const Geometry& filtered = scan.filtered();
  if (scan.detector) resampling = {interpolation_stage(*scan.detector, trajectory.geometry.shape())};
  const NoticeCallback once = without_repeats(options.on_notice);
  const std::optional<Stack> stack = travels ? std::optional(Stack(scan, once)) : std::nullopt;
  weights.resize(filtered.views().size());
  circle_numbers.resize(stack ? weights.size() : 0);
  circles.resize(scan.views.size());
  filtered_columns = {0, filtered.columns()};
  for (std::size_t circle = 0; circle < circles.size(); ++circle) {
    const ViewList& views = scan.views[circle];
    const Fan& fan = scan.coverages[circle].fan;
    const Weighting chosen(scan.coverages[circle], filtered.beam(), options.limited_angle, once);
    check_detector(with_only(filtered, views), fan, once);
    circles[circle].redundancy = chosen.redundancy;
    if (stack)
      circles[circle].voxel_weights = {.places = places_of(grid, stack->frame()), .blend = stack->blend_of(circle)};
    for (std::size_t i = 0; i < views.size(); ++i) {
      weights[views[i]] = weights_of(filtered, views[i], chosen.arcs[i], chosen.angles[i]);
      if (stack) circle_numbers[views[i]] = static_cast<int>(circle);
    }
    if (chosen.redundancy.wide_sign != 0)
      filtered_columns = hull(filtered_columns, columns_with_mirror_image(fan, filtered.columns()));
    weighting = stack ? fmt::format("stack of {}, the highest a {}", circles.size(), chosen.name) : chosen.name;
  }
  mask = voxels_to_keep(options.mask, grid, trajectory, stack ? stack->region(scan) : seen_by_all_views(scan, grid),
                        once);
  return filtered;
}

}  // namespace ctrecon
