#include "calibration/view_pairs.hpp"

#include <set>

#include "base/units.hpp"
#include "calibration/sinograms.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/scan_axis.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

constexpr Index kMostJoinedViews = 300;
/// The numbers are odd, so that the pairs of a full circle do not come twice.
constexpr Index kParallelPairs = 149;
constexpr Index kPairsOnPlanes = 47;

/// Returns the view for which `cost` is least, or nothing if no cost is finite.
template <class Cost>
std::optional<Index> least_costly_view(const Geometry& geometry, const Cost& cost) {
  std::optional<Index> best;
  double least = HUGE_VAL;
  for (Index view = 0; view < geometry.shape()[0]; ++view) {
    if (const double own = cost(view); own < least) {
      least = own;
      best = view;
    }
  }
  return best;
}

double between_sources(const Geometry& geometry, Index one, Index other) {
  const auto source = [&](Index view) {
    const Eigen::Vector3d& own = geometry.views()[view].source;
    return is_parallel(geometry.beam()) ? own.normalized() : own;
  };
  return (source(one) - source(other)).norm();
}

/// Returns the distance from a view's source to the nearest other one. In a parallel beam it is an angle.
double source_step_at(const Geometry& geometry, Index view) {
  const auto distance = [&](Index other) {
    const double own = between_sources(geometry, view, other);
    return own > 1e-5 ? own : HUGE_VAL;
  };
  return distance(least_costly_view(geometry, distance).value_or(view));
}

/// Returns how many columns the line that two views share lies from the axis. It is infinite if that line misses a
/// detector's rows, or misses its columns wherever the axis is.
double line_from_axis(const Geometry& geometry, const ViewProjection& one, const ViewProjection& other) {
  const Eigen::Vector3d point = point_between(one.view(), other.view(), geometry.beam());
  if (!one.faces(point) || !other.faces(point)) return HUGE_VAL;
  const Eigen::Vector2d first = one.pixel_of(point);
  const Eigen::Vector2d second = other.pixel_of(point);
  const double middle = middle_of(geometry.rows());
  const double from_axis = std::abs(first.x() - second.x()) / 2;
  const auto columns = static_cast<double>(geometry.columns());
  const bool meets = std::max(std::abs(first.y() - middle), std::abs(second.y() - middle)) <= middle + 0.5 &&
                     from_axis < columns / 2 && std::abs(first.x() + second.x() - columns) < 2 * columns;
  return meets ? from_axis : HUGE_VAL;
}

/// Returns the views of some short arcs that are spread over the scan, and of the arcs opposite to them. Each arc
/// is twice as long as the fan is wide, so that the lines between two arcs cross the whole field of view.
std::vector<Index> views_of_facing_arcs(const Geometry& geometry) {
  constexpr int kMostTries = 64;
  constexpr int kLeastArcPairs = 4;
  constexpr double kEnoughArc = radians(420);
  constexpr double kGoldenSection = 0.618034;
  const Index count = geometry.shape()[0];
  const double half_arc = 2 * half_fan_angle(geometry);
  std::set<Index> chosen;
  for (int attempt = 0, arc_pairs = 0; attempt < kMostTries; ++attempt) {
    // The last attempt starts from the first view, as a short scan may have no other with a partner.
    const double place = attempt + 1 < kMostTries ? std::fmod(0.5 + kGoldenSection * attempt, 1) : 0;
    const auto anchor = static_cast<Index>(place * static_cast<double>(count));
    const ViewProjection own(geometry, anchor);
    const std::optional<Index> partner = least_costly_view(
        geometry, [&](Index view) { return line_from_axis(geometry, own, ViewProjection(geometry, view)); });
    if (!partner) continue;
    const double radius = between_sources(geometry, anchor, *partner) / 2;
    for (Index view = 0; view < count; ++view) {
      if (std::min(between_sources(geometry, view, anchor), between_sources(geometry, view, *partner)) <=
          half_arc * radius)
        chosen.insert(view);
    }
    const double arc = static_cast<double>(chosen.size()) * source_step_at(geometry, anchor) / radius;
    if (++arc_pairs >= kLeastArcPairs && arc >= kEnoughArc) break;
  }
  const std::vector<Index> all(chosen.begin(), chosen.end());
  std::vector<Index> thinned = spread_views(std::ssize(all), kMostJoinedViews);
  for (Index& view : thinned) view = all[view];
  return thinned;
}

/// Pairs each of the `anchors` with the view for which `cost(anchor)` gives the least. Each pair is listed once.
template <class Cost>
std::vector<ViewPair> best_partners(const Geometry& geometry, const std::vector<Index>& anchors, const Cost& cost) {
  std::set<ViewPair> pairs;
  for (const Index anchor : anchors) {
    if (const std::optional<Index> partner = least_costly_view(geometry, cost(anchor)))
      pairs.insert({std::min(anchor, *partner), std::max(anchor, *partner)});
  }
  return {pairs.begin(), pairs.end()};
}

/// Returns the sum of two parallel views' directions, which is 0 if they are opposite.
Eigen::Vector3d miss_of(const Geometry& geometry, const ViewPair& pair) {
  return geometry.views()[pair.one].source.normalized() + geometry.views()[pair.other].source.normalized();
}

/// Returns pairs of a parallel beam's views that are opposite to within one angular step.
std::vector<ViewPair> opposite_parallel_views(const Geometry& geometry) {
  std::vector<Index> anchors = spread_views(geometry.shape()[0], kParallelPairs);
  anchors.push_back(0);
  return best_partners(geometry, anchors, [&](Index anchor) {
    return [&, anchor, own = ViewProjection(geometry, anchor),
            most = std::min(1.1 * source_step_at(geometry, anchor), radians(5))](Index view) {
      const double miss = miss_of(geometry, {anchor, view}).norm();
      return miss < most && line_from_axis(geometry, own, ViewProjection(geometry, view)) < HUGE_VAL ? miss
                                                                                                     : HUGE_VAL;
    };
  });
}

/// Returns the pairs that miss being opposite by about twice as much as `pair`, and share one of its views.
std::vector<ViewPair> less_opposite_than(const Geometry& geometry, const ViewPair& pair) {
  return best_partners(geometry, {pair.one, pair.other}, [&](Index anchor) {
    return [&, anchor, wanted = Eigen::Vector3d(2 * miss_of(geometry, pair))](Index view) {
      const bool is_new = view != pair.one && view != pair.other;
      return is_new ? (miss_of(geometry, {anchor, view}) - wanted).norm() : HUGE_VAL;
    };
  });
}

/// Returns the normal of the plane in which the sources lie, if the beam leaves that plane as in a laminography.
std::optional<Eigen::Vector3d> normal_of_laminography(const Geometry& geometry) {
  constexpr double kLeastTilt = radians(2);
  const std::vector<View>& views = geometry.views();
  const auto from_first = [&](Index view) { return Eigen::Vector3d(views[view].source - views.front().source); };
  const auto farthest = [&](const auto& distance) {
    return from_first(
        least_costly_view(geometry, [&](Index view) { return -distance(from_first(view)); }).value_or(0));
  };
  const Eigen::Vector3d chord = farthest([](const Eigen::Vector3d& to) { return to.norm(); });
  const Eigen::Vector3d spanned =
      chord.cross(farthest([&](const Eigen::Vector3d& to) { return chord.cross(to).norm(); }));
  Eigen::Vector3d normal = spanned.normalized();
  const Eigen::Vector3d highest = farthest([&](const Eigen::Vector3d& to) { return std::abs(normal.dot(to)); });
  const Eigen::Vector3d beam = ViewProjection(geometry, 0).ray_to(views.front().detector_middle).normalized();
  if (spanned.norm() > 0.05 * chord.squaredNorm() && std::abs(normal.dot(highest)) < 0.005 * chord.norm() &&
      std::abs(normal.dot(beam)) > std::sin(kLeastTilt))
    return normal;
  return std::nullopt;
}

/// Throws InputError if the axis runs about along the detector's rows. Another center column then only moves the
/// volume along the axis.
void check_axis_crosses_rows(const Geometry& geometry) {
  const View& view = geometry.views().front();
  const Eigen::Vector3d ray = ViewProjection(geometry, 0).ray_to(view.detector_middle);
  const Eigen::Vector3d sideways = ScanAxis(geometry).direction.cross(ray).normalized();
  if (std::abs(sideways.dot(view.column_step.normalized())) > 0.5) return;
  throw InputError(with_option_names(
      "the rotation axis runs along the detector's rows, so no center column can be found; turn the frames with "
      "`transpose`, and describe the geometry of the turned frames"));
}

/// Returns the rows in which the pairs' joining lines end, and a margin of a fortieth of the detector's width.
Range rows_about_lines(const Geometry& geometry, const std::vector<ViewPair>& pairs) {
  const Index margin = std::max<Index>(geometry.columns() / 40, 8);
  Range rows;
  for (const ViewPair& pair : pairs) {
    const Eigen::Vector3d point =
        point_between(geometry.views()[pair.one], geometry.views()[pair.other], geometry.beam());
    for (const Index view : {pair.one, pair.other}) {
      const Index row = std::lround(ViewProjection(geometry, view).pixel_of(point).y());
      rows = hull(rows, {std::max<Index>(row - margin, 0), std::min(row + margin + 1, geometry.rows())});
    }
  }
  return rows;
}

}  // namespace

Eigen::Vector3d point_between(const View& one, const View& other, Beam beam) {
  return is_parallel(beam) ? (one.detector_middle + other.detector_middle) / 2 : (one.source + other.source) / 2;
}

double mean_miss_of(const Geometry& geometry, const std::vector<ViewPair>& pairs) {
  Eigen::Vector3d sum = Eigen::Vector3d::Zero();
  for (const ViewPair& pair : pairs) sum += miss_of(geometry, pair);
  return sum.norm() / static_cast<double>(pairs.size());
}

double half_fan_angle(const Geometry& geometry) {
  const CurvedDetector detector(geometry.views().front(), geometry.detector_radius());
  return std::atan(static_cast<double>(geometry.columns()) * detector.pitch / 2 / detector.distance);
}

std::vector<ViewPair> joined_views(const Geometry& geometry, const std::vector<Index>& views) {
  std::vector<ViewProjection> projections;
  projections.reserve(views.size());
  for (const Index view : views) projections.emplace_back(geometry, view);
  std::vector<ViewPair> pairs;
  for (std::size_t i = 0; i < views.size(); ++i) {
    for (std::size_t j = i + 1; j < views.size(); ++j) {
      if (line_from_axis(geometry, projections[i], projections[j]) < HUGE_VAL)
        pairs.push_back({views[i], views[j]});
    }
  }
  return pairs;
}

PairedViews::PairedViews(const Geometry& geometry)
    : on_lines(is_parallel(geometry.beam()) ? opposite_parallel_views(geometry)
                                            : joined_views(geometry, views_of_facing_arcs(geometry))) {
  constexpr Index kMostBinnedRows = 128;
  if (is_parallel(geometry.beam()) && on_lines.size() == 1 && mean_miss_of(geometry, on_lines) > 1e-5)
    less_opposite = less_opposite_than(geometry, on_lines.front());
  Range rows = rows_about_lines(geometry, on_lines);
  if (const std::optional<Eigen::Vector3d> found = normal_of_laminography(geometry)) {
    normal = *found;
    rows = {0, geometry.rows()};
    on_planes = best_partners(geometry, spread_views(geometry.shape()[0], kPairsOnPlanes), [&](Index anchor) {
      return [&, anchor](Index view) { return -between_sources(geometry, anchor, view); };
    });
  }
  if (rows.empty()) {
    throw InputError(with_option_names(
        "no two views measure the same line, as the scan spans less than about 180 degrees, or is a helix that is "
        "tilted or too steep for the detector's height; check the angles and `feed`, or give `center_column` as a "
        "number"));
  }
  check_axis_crosses_rows(geometry);
  std::set<Index> views;
  for (const std::vector<ViewPair>* pairs : {&on_lines, &less_opposite, &on_planes}) {
    for (const ViewPair& pair : *pairs) views.insert({pair.one, pair.other});
  }
  const Index bin_rows =
      std::min(std::max(ceil_div(rows.size(), kMostBinnedRows), geometry.columns() / 256), rows.size());
  reduction = {{views.begin(), views.end()},
               {rows.begin, rows.end - rows.size() % bin_rows},
               bin_rows,
               ceil_div(geometry.columns(), Sinograms::kMostColumns)};
}

}  // namespace ctrecon
