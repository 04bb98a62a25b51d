#include "fdk/helix.hpp"

#include <bit>
#include <numbers>

#include "base/notice.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "fdk/orbit.hpp"
#include "geometry/beam.hpp"
#include "geometry/coverage.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

std::vector<double> unwrapped_angles(const Trajectory& trajectory) {
  std::vector<double> angles = angles_of(trajectory.geometry);
  for (std::size_t i = 1; i < angles.size(); ++i)
    angles[i] = angles[i - 1] + std::remainder(angles[i] - angles[i - 1], kTurn);
  const double sense = angles.back() > angles.front() ? 1 : -1;
  const auto turns_back = [&](double angle, double next) { return sense * (next - angle) < -1e-6; };
  if (angles.size() < 3 || std::ranges::adjacent_find(angles, turns_back) != angles.end()) {
    throw InputError(fmt::format(
        "the source moves {:.4g} mm along the axis, but the views are neither a stack of circles nor a helix that "
        "keeps turning one way; put the views in their order, or reconstruct the scan with iterate",
        trajectory.travel));
  }
  return angles;
}

/// Returns the largest radius up to which the pitch leaves no direction unmeasured, in steps of a hundredth of
/// `wanted`.
double radius_within_pitch(const HelixFit& fit, double wanted) {
  // A ray at the very edge of the detector has no weight, so a little of the detector does not count.
  const double reach = 0.98 * fit.window.size() / 2 / std::abs(fit.feed);
  const auto is_covered = [&](double radius, double angle) {
    const double depth = 1 + radius * fit.curvature * std::cos(angle);
    const double fan_angle = std::atan2(radius * fit.curvature * std::sin(angle), depth);
    const double opposite_depth = 2 * std::pow(std::cos(fan_angle), 2) - depth;
    // The views on each side see a band of heights in every turn. Together the bands must leave no gap.
    const double apart = 0.5 - 2 * fan_angle / kTurn + fit.window.middle() / fit.feed * (opposite_depth - depth);
    return 2 * reach * std::max(depth, opposite_depth) >= 1 ||
           1 - std::abs(std::remainder(apart, 1.0)) <= reach * (depth + opposite_depth);
  };
  constexpr int kSteps = 100;
  for (int step = 0; step <= kSteps; ++step) {
    for (int i = 0; i < 72; ++i) {
      if (!is_covered(wanted * step / kSteps, kTurn * i / 72)) return wanted * std::max(step - 1, 0) / kSteps;
    }
  }
  return wanted;
}

double pitch_of(const HelixFit& fit) { return std::abs(fit.feed) / fit.window.size(); }

double checked_radius(const HelixFit& fit, const Fan& fan, const NoticeCallback& on_notice) {
  const double needed = 180 + 2 * degrees(std::atan(fan.narrow));
  if (degrees(fit.span.size()) < needed) {
    throw InputError(format_message(
        "the helix turns by only {:.4g} degrees, but fdk needs {:.4g}; check `feed` and the angles, or reconstruct "
        "the scan with iterate",
        degrees(fit.span.size()), needed));
  }
  const double radius = radius_within_pitch(fit, fan.narrow_radius);
  if (radius < fan.narrow_radius / 2) {
    throw InputError(format_message(
        "the helix rises {:.4g} mm in a turn, but its views share only {:.4g} mm of the axis, which leaves gaps "
        "between the turns; check `feed`, or reconstruct the scan with iterate",
        std::abs(fit.feed), fit.window.size()));
  }
  if (radius < fan.narrow_radius) {
    warn(on_notice,
         format_message("at a pitch of {:.3g}, the helix leaves gaps beyond {:.4g} mm from the axis, so the "
                        "field of view ends there; check `feed`, or reconstruct the scan with iterate",
                        pitch_of(fit), radius));
  }
  if (fan.wide > 1.05 * fan.narrow) {
    (fan.wide > 1.5 * fan.narrow ? warn : notify)(
        on_notice,
        fmt::format("the field of view of a helix is only the {:.4g} mm that the detector's narrower side "
                    "sweeps; a wider object needs iterate",
                    2 * fan.narrow_radius));
  }
  return radius;
}

void check_cone(const HelixFit& fit, const NoticeCallback& on_notice) {
  constexpr double kWidestHalfCone = 6;
  const double half_cone = degrees(std::atan(fit.window.reach() * fit.curvature));
  if (half_cone <= kWidestHalfCone) return;
  warn(on_notice,
       format_message("the rays of this helix climb at up to {:.3g} degrees, but filtered backprojection is "
                      "accurate only to about {}; expect shading beside surfaces that face along the axis, "
                      "or reconstruct the scan with iterate",
                      half_cone, kWidestHalfCone));
}

/// Returns the spacing at which two slices with exact weights still fall on the tapered part of the detector.
int node_spacing_for(const HelixFit& fit, double slice_distance) {
  const double slices = HelixWeights::kTaper * fit.window.size() / 2 / slice_distance;
  return static_cast<int>(
      std::bit_floor(static_cast<unsigned>(std::clamp<double>(slices / 2.4, 1, kMostNodeSpacing))));
}

VirtualDetector sloped_detector(const Trajectory& trajectory, const HelixFit& fit, double beyond_window) {
  std::vector<double> levels = trajectory.heights;
  if (fit.curvature == 0) {
    for (std::size_t view = 0; view < levels.size(); ++view) levels[view] = fit.height_of(view);
  }
  // Voxels near the source are magnified more than those on the axis.
  const double pixel = ImageOnAxis(trajectory.geometry.views().front(), trajectory.geometry.beam()).pixel_height;
  const double margin = 1.5 * (beyond_window + fit.deviation) + 2 * pixel;
  return {trajectory.geometry, levels,
          SlopedRows{fit.feed / kTurn * fit.curvature, {fit.window.low - margin, fit.window.high + margin}}};
}

}  // namespace

HelixFit::HelixFit(const Trajectory& trajectory, const NoticeCallback& on_notice)
    : angles(unwrapped_angles(trajectory)), arcs(angles.size()) {
  const std::size_t last = angles.size() - 1;
  std::vector<double> gaps(last);
  for (std::size_t i = 0; i < last; ++i) gaps[i] = std::abs(angles[i + 1] - angles[i]);
  for (std::size_t i = 0; i <= last; ++i) {
    arcs[i] = (gaps[std::max<std::size_t>(i, 1) - 1] + gaps[std::min(i, last - 1)]) / 2;
    if (i > 0 && i < last) continue;
    span.include(angles[i] - arcs[i] / 2);
    span.include(angles[i] + arcs[i] / 2);
  }
  const double widest_gap = std::ranges::max(gaps);
  if (widest_gap * static_cast<double>(last) > 4 * span.size()) check_gap(degrees(widest_gap), true, on_notice);

  const auto count = static_cast<Index>(angles.size());
  const Eigen::ArrayXd turns = (Eigen::ArrayXd::Map(angles.data(), count) - span.middle()) / kTurn;
  const auto heights = Eigen::ArrayXd::Map(trajectory.heights.data(), count);
  feed = ((turns - turns.mean()) * heights).sum() / (turns - turns.mean()).square().sum();
  middle_height = heights.mean() - feed * turns.mean();
  deviation = (heights - middle_height - feed * turns).abs().maxCoeff();

  const Geometry& geometry = trajectory.geometry;
  for (std::size_t view = 0; view <= last; ++view) {
    const Interval seen = heights_seen(geometry, geometry.views()[view]);
    window.keep_within({seen.low - height_of(view), seen.high - height_of(view)});
    if (!is_parallel(geometry.beam()))
      curvature += 1 / geometry.views()[view].source.head<2>().norm() / static_cast<double>(count);
  }
  if (!(deviation < std::min(trajectory.travel, std::max(window.size(), 0.0)) / 4)) {
    throw InputError(fmt::format(
        "the source moves {:.4g} mm along the axis, but strays up to {:.3g} mm from a helix of constant pitch, and "
        "the views are no stack of circles; reconstruct the scan with iterate",
        trajectory.travel, deviation));
  }
}

double HelixFit::height_of(std::size_t view) const {
  return middle_height + feed * (angles[view] - span.middle()) / kTurn;
}

Helix::Helix(const Trajectory& trajectory, const Grid& grid, const NoticeCallback& on_notice)
    : fit_(trajectory, on_notice),
      slice_height_(std::abs(trajectory.axis.direction.dot(grid.axes().col(2))) * grid.voxel_size().z()),
      node_spacing_(node_spacing_for(fit_, grid.voxel_size().z())),
      detector_(sloped_detector(trajectory, fit_, (node_spacing_ - 1) * slice_height_)),
      fan_(detector_.geometry),
      radius_(checked_radius(fit_, fan_, on_notice)) {
  check_cone(fit_, on_notice);
}

std::optional<SlopedRays> Helix::rays() const {
  if (fit_.curvature == 0) return std::nullopt;
  const Geometry& geometry = detector_.geometry;
  const SourceFrame frame(geometry.views().front(), geometry.beam());
  const Eigen::Vector3d first = frame.middle_ray - middle_of(geometry.columns()) * frame.column_step -
                                middle_of(geometry.rows()) * frame.row_step;
  const double slope = frame.column_step.z() / frame.column_step.y();
  const auto tangent = [&](double length) { return static_cast<float>(length * fit_.curvature); };
  return SlopedRays{tangent(first.y()), tangent(first.z() - slope * first.y()), tangent(frame.column_step.y()),
                    tangent(frame.row_step.z()), static_cast<float>(slope)};
}

VoxelWeights Helix::weights_for(const Grid& grid, const Trajectory& trajectory) const {
  // In the frame of the weights, the middle of the scan has the angle 0 and the height 0.
  const Eigen::Affine3d frame = Eigen::Scaling(fit_.curvature, fit_.curvature, 1 / fit_.feed) *
                                Eigen::AngleAxisd(-fit_.span.middle(), Eigen::Vector3d::UnitZ()) *
                                Eigen::Translation3d(0, 0, -fit_.middle_height) * trajectory.to_axis_frame;
  const double reach = fit_.window.size() / 2 / std::abs(fit_.feed);
  const double farthest = std::min(fan_.wide_radius * std::numbers::sqrt2 * fit_.curvature, 1.0);
  // The slices with exact weights are fixed in space, so that a few slices have the values that they have in the
  // whole volume.
  const double slices_from_origin =
      grid.position(0, 0, middle_index({0, grid.size().z()})).dot(grid.axes().col(2)) / grid.voxel_size().z();
  return {places_of(grid, frame),
          {.node_spacing = node_spacing_,
           .first_node = -static_cast<int>(std::fmod(std::floor(slices_from_origin + 0.2371), kMostNodeSpacing)),
           .terms = static_cast<int>(2 * reach * (1 + farthest)) + 1,
           .window_middle = static_cast<float>(fit_.window.middle() / fit_.feed),
           .window_reach = static_cast<float>(reach),
           .half_length = static_cast<float>(fit_.span.size() / 2 / kTurn)}};
}

std::vector<float> Helix::turns() const {
  std::vector<float> turns(fit_.angles.size());
  std::ranges::transform(fit_.angles, turns.begin(),
                         [&](double angle) { return static_cast<float>((angle - fit_.span.middle()) / kTurn); });
  return turns;
}

SeenRegion Helix::region() const {
  // Near an end of the scan, a voxel must stay on the detector for half a turn plus the fan angle.
  const double needed = kTurn / 2 + 2 * std::asin(radius_ * fit_.curvature);
  const double margin = (node_spacing_ - 1) * slice_height_ + 0.01 * fit_.window.size();
  SeenRegion region{radius_};
  for (std::size_t view = 0; view < fit_.angles.size(); ++view) {
    for (const auto& [from_end, sense] :
         {std::pair{fit_.angles[view] - fit_.span.low, 1}, {fit_.span.high - fit_.angles[view], -1}}) {
      if (from_end > needed) continue;
      const double inward = sense * fit_.feed > 0 ? 1 : -1;
      region.add_edge(fit_.angles[view], fit_.curvature, fit_.height_of(view) + inward * margin, fit_.window,
                      inward);
    }
  }
  return region;
}

std::string Helix::name() const {
  return fmt::format("helix of {:.3g} turns with a pitch of {:.2f}", fit_.span.size() / kTurn, pitch_of(fit_));
}

}  // namespace ctrecon
