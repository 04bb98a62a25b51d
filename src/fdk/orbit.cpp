#include "fdk/orbit.hpp"

#include <fmt/core.h>

#include <Eigen/Geometry>
#include <algorithm>

#include "base/notice.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/beam.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// Returns the angle between a direction and the orbit's plane, in degrees.
double elevation(const Eigen::Vector3d& direction) {
  return degrees(std::atan2(std::abs(direction.z()), direction.head<2>().norm()));
}

/// Warns of a gap between views that its neighbours must bridge, and throws if it is too wide for that. `gap` is in
/// radians of `spread`, whose angles are `folds` times those of the scan.
void check_bridged(const AngleDistribution& spread, double gap, double folds, const NoticeCallback& on_notice) {
  const double width = degrees(gap) / folds;
  const bool is_hole = spread.is_hole(gap, 4);
  const bool far_above_the_mean = gap * static_cast<double>(spread.offsets.size()) > 4 * radians(360);
  if (width <= kNoticeableGap || !(is_hole || far_above_the_mean)) return;
  if (is_hole && width > kWidestBridgedGap) {
    throw InputError(
        fmt::format("the angles have a gap of {:.3g} degrees within their arc, which is too much for fdk; "
                    "reconstruct the scan with iterate",
                    width));
  }
  warn(on_notice, fmt::format("the angles have a gap of {:.3g} degrees, which can leave streaks", width));
}

/// Returns the arc that a short scan needs, in degrees: half a turn plus the fan angle.
double needed_arc(const Coverage& coverage) { return 180 + 2 * degrees(std::atan(coverage.fan.narrow)); }

void check_arc(const Coverage& coverage) {
  const double arc = degrees(coverage.arc());
  const double needed = needed_arc(coverage);
  if (arc < kLeastArc) {
    throw InputError(fmt::format(
        "the angles span only {:.4g} degrees, but fdk needs {:.4g}; {}", arc, needed,
        arc > 3 && arc < 6.5
            ? with_option_names("if they are radians, give them in degrees, or read a file with `angle_units=rad`")
            : with_option_names(
                  "reconstruct the scan with iterate, or correct its angles with `arc` or `angle_step`")));
  }
}

void notify_of_short_scan(const Coverage& coverage, Beam beam, const NoticeCallback& on_notice) {
  const double arc = degrees(coverage.arc());
  const double needed = needed_arc(coverage);
  if (arc < needed - 0.05) {
    warn(on_notice,
         fmt::format("the angles span {:.4g} degrees, but {:.4g} are needed; expect {}", arc, needed,
                     !is_parallel(beam) && arc >= 180 ? "some shading toward the edge of the field of view"
                                                      : "some streaks"));
  }
  if (coverage.fan.narrow < 0.95 * coverage.fan.wide) {
    notify(on_notice, fmt::format("this is no full circle, so the field of view is only the {:.4g} mm that the "
                                  "detector's narrower side sweeps",
                                  2 * coverage.fan.narrow_radius));
  }
  if (coverage.stray_views > 0) {
    warn(on_notice,
         fmt::format(
             "{} of the views lie apart from the longest unbroken arc, and are not used; iterate would use them",
             coverage.stray_views));
  }
}

/// Returns the weights for an offset detector. As in Wang (2002), they rise in one smooth step across the whole
/// overlap. Any kink near the axis would leave a spot there, because it meets the same voxels in every view.
///
/// If the axis is only a little off center, the weights change at the two ends of the overlap alone, so that most
/// rays keep the weight of one half, which gives the least noise. Each rise is then twice as wide as the side that
/// is seen once. It takes at least a quarter of its side, because a rise over a few pixels would leave a ring.
Redundancy redundancy_of(const Fan& fan) {
  const double rise = std::max(2 * (fan.wide - fan.narrow), fan.overlap / 4);
  const double width = rise <= fan.overlap / 2 ? rise : 2 * fan.overlap;
  return {static_cast<float>(fan.wide_sign), static_cast<float>(fan.overlap), static_cast<float>(1 / width)};
}

/// Warns if the pixels sample the weights of a half fan too coarsely. An object that fills a field of view of w
/// pixels in radius gets a ring of about 0.016 w / n^2 of its value, where n is the overlap in pixels.
void check_overlap(const Fan& fan, const NoticeCallback& on_notice) {
  const double overlap = fan.overlap / fan.pixel;
  const double needed = std::ceil(std::max(std::sqrt(0.4 * fan.wide / fan.pixel), 4.0));
  if (overlap >= needed || fan.wide < 2 * fan.narrow) return;
  warn(on_notice,
       format_message("the detector reaches only {:.1f} pixels past the rotation axis, but this half fan "
                      "needs an overlap of {:.0f}; expect a spot or a ring on the axis; check "
                      "`center_column`, or reconstruct the scan with iterate",
                      overlap, needed));
}

}  // namespace

void check_orbit(const Geometry& geometry, const NoticeCallback& on_notice) {
  double roll = 0;
  double tilt = 0;
  for (const View& view : geometry.views()) {
    roll = std::max(roll, elevation(view.column_step));
    tilt = std::max(tilt, elevation(view.column_step.cross(view.row_step)));
  }
  if (std::max(roll, tilt) > 10) {
    throw InputError(format_message(
        "the detector has a roll of {:.1f} and a tilt of {:.1f} degrees, but fdk allows at most 10 of each; rows "
        "must run across the rotation axis, z; check `roll` and `transpose`, or reconstruct the scan with iterate",
        roll, tilt));
  }
  if (roll > 2.001) {
    const bool is_slight = roll < 5.001;
    (is_slight ? notify : warn)(
        on_notice, fmt::format("the detector's roll is {:.3g} degrees; the filter follows its rows, so "
                               "expect {}shading near surfaces that face along the axis",
                               roll, is_slight ? "slight " : ""));
  }

  if (const double travel = helix_travel(geometry); travel > 0) {
    throw InputError(
        fmt::format("the source moves {:.4g} mm along the axis, as in a helix, but fdk needs a circle; reconstruct "
                    "it with iterate",
                    travel));
  }
}

Weighting::Weighting(const Coverage& coverage, Beam beam, const NoticeCallback& on_notice)
    : angles(coverage.angles.size()) {
  const AngleDistribution& spread = coverage.spread;
  const Fan& fan = coverage.fan;
  check_arc(coverage);
  if (!coverage.is_short) {
    check_bridged(spread, spread.widest_gap, 1, on_notice);
    arcs = spread.closed_arcs;
    name = "full circle";
    if (coverage.is_half_fan()) {
      check_overlap(fan, on_notice);
      redundancy = redundancy_of(fan);
      name += fmt::format(" with the axis {:.1f} pixels off center", (fan.wide - fan.narrow) / fan.pixel / 2);
    }
  } else if (is_parallel(beam)) {
    // In a parallel beam, opposite views measure the same lines. Doubling the angles therefore gives a full circle,
    // on which each ray counts one half.
    name = fmt::format("half turn, from {:.4g} degrees of views", degrees(coverage.arc()));
    std::vector<double> doubled = coverage.angles;
    for (double& angle : doubled) angle *= 2;
    const AngleDistribution folded(doubled);
    // The gap between the ends of the arc is left to notify_of_short_scan().
    const bool widest_is_at_the_ends =
        folded.widest_gap / 2 < radians(180) - coverage.arc() + 1.5 * spread.typical_gap;
    check_bridged(folded, widest_is_at_the_ends ? folded.second_gap : folded.widest_gap, 2, on_notice);
    arcs = folded.closed_arcs;
  } else {
    name = fmt::format("short scan over {:.4g} degrees", degrees(coverage.arc()));
    check_bridged(spread, spread.second_gap, 1, on_notice);
    arcs = spread.open_arcs;
    for (std::size_t view = 0; view < angles.size(); ++view)
      angles[view] = spread.offsets[view] + spread.typical_gap / 2;
    redundancy.arc = static_cast<float>(coverage.arc());
  }
  if (coverage.is_short) notify_of_short_scan(coverage, beam, on_notice);
  if (is_parallel(beam)) name = "parallel beam, " + name;
}

}  // namespace ctrecon
