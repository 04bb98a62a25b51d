#include "fdk/orbit.hpp"

#include <fmt/core.h>

#include <Eigen/Geometry>
#include <algorithm>

#include "base/notice.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/beam.hpp"
#include "geometry/trajectory.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// The gap between views that their neighbours must bridge. It has the width 0 if no gap stands out.
struct Gap {
  /// `gap` is in radians of `spread`, whose angles are `folds` times those of the scan.
  Gap(const AngleDistribution& spread, double gap, double folds) : is_hole(spread.is_hole(gap, 4)) {
    const bool far_above_the_mean = gap * static_cast<double>(spread.offsets.size()) > 4 * radians(360);
    if (is_hole || far_above_the_mean) width = degrees(gap) / folds;
  }

  double width = 0;
  bool is_hole;
};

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
                  "reconstruct the scan with iterate or with `limited_angle`, or correct its angles with `arc` or "
                  "`angle_step`")));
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

void check_detector(const Geometry& filtered, const Fan& fan, const NoticeCallback& on_notice) {
  if (const double roll = largest_skew(filtered); roll > 2.001) {
    notify(on_notice,
           fmt::format("the detector's roll is {:.3g} degrees; the filter follows its rows, so expect slight "
                       "shading near surfaces that face along the axis",
                       roll));
  }
  const double shared = (fan.wide + fan.narrow) / fan.pixel;
  if (shared >= 0.7 * static_cast<double>(filtered.columns())) return;
  warn(on_notice,
       fmt::format("the detector moves across the axis from view to view, and fdk can use only the {:.0f} of "
                   "its {} columns that all views share; an object beyond them needs iterate",
                   shared, filtered.columns()));
}

void check_resampled_width(const Geometry& real, const Geometry& filtered, const NoticeCallback& on_notice) {
  constexpr double kLeastShare = 0.6;
  const double roll = largest_skew(real);
  const double reach = static_cast<double>(real.columns()) * std::cos(radians(roll)) +
                       static_cast<double>(real.rows()) * std::sin(radians(roll));
  if (roll <= kMostSkewAlongRows || static_cast<double>(filtered.columns()) >= kLeastShare * reach) return;
  warn(on_notice,
       fmt::format("the detector is rolled by {:.3g} degrees and has few rows, so fdk can use only {} of "
                   "the {:.0f} pixels that it reaches across the axis; a wider object needs iterate",
                   roll, filtered.columns(), reach));
}

void check_gap(double width, bool is_hole, const NoticeCallback& on_notice) {
  if (width <= kNoticeableGap) return;
  if (is_hole && width > kWidestBridgedGap) {
    throw InputError(
        fmt::format("the angles have a gap of {:.3g} degrees within their arc, which is too much for fdk; "
                    "reconstruct the scan with iterate",
                    width));
  }
  warn(on_notice, fmt::format("the angles have a gap of {:.3g} degrees, which can leave streaks", width));
}

Weighting::Weighting(const Coverage& coverage, Beam beam, bool limited_angle, const NoticeCallback& on_notice)
    : angles(coverage.angles.size()) {
  const AngleDistribution& spread = coverage.spread;
  const Fan& fan = coverage.fan;
  if (!limited_angle) check_arc(coverage);
  Gap gap(spread, coverage.is_short ? spread.second_gap : spread.widest_gap, 1);
  double usual_arc = spread.typical_gap;
  if (!coverage.is_short) {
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
    gap = Gap(folded, widest_is_at_the_ends ? folded.second_gap : folded.widest_gap, 2);
    arcs = folded.closed_arcs;
    usual_arc = folded.typical_gap;
  } else {
    name = fmt::format("short scan over {:.4g} degrees", degrees(coverage.arc()));
    arcs = spread.open_arcs;
    for (std::size_t view = 0; view < angles.size(); ++view)
      angles[view] = spread.offsets[view] + spread.typical_gap / 2;
    redundancy.arc = static_cast<float>(coverage.arc());
  }

  if (limited_angle && (degrees(coverage.arc()) < kLeastArc || (gap.is_hole && gap.width > kWidestBridgedGap))) {
    if (!(usual_arc > 0))
      throw InputError(with_option_names("all views have the same angle; check `arc` or `angle_step`"));
    // The missing views count as zero, so a view beside a hole stands only for the usual step.
    for (double& arc : arcs) arc = arc > 2.5 * usual_arc ? usual_arc : arc;
    name = fmt::format("limited angle of {:.4g} degrees", degrees(coverage.arc()));
    warn(on_notice,
         "the views leave many directions unmeasured, so the values are not attenuations, and surfaces that "
         "no ray grazes are missing; iterate does better");
  } else {
    check_gap(gap.width, gap.is_hole, on_notice);
    if (coverage.is_short) notify_of_short_scan(coverage, beam, on_notice);
  }
  if (is_parallel(beam)) name = "parallel beam, " + name;
}

}  // namespace ctrecon
