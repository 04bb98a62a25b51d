#include "calibration/opposite_rays.hpp"

#include "base/host_limits.hpp"
#include "base/units.hpp"
#include "geometry/beam.hpp"

namespace ctrecon {

OppositeRays::OppositeRays(const Sinograms& sinograms, const CircularOrbit& orbit, const ChosenViews& views,
                           Index anchors, bool reversed, double height)
    : sinograms_(sinograms), orbit_(orbit), views_(views), reach_(sinograms.columns() / 2) {
  // The lines cover the middle 76% of the band, and the rest leaves room for a roll.
  const Range band = sinograms.rows();
  const double middle = static_cast<double>(band.begin + band.end - 1) / 2 - orbit.center_row.value();
  const double half = std::min(0.38 * static_cast<double>(band.size() - 1), height / 2);
  heights_ = Eigen::Array<double, kLines, 1>::LinSpaced(middle - half, middle + half) * orbit.pixel_height /
             orbit.pixel_width;

  const double tangent_per_step =
      is_parallel(orbit.beam) ? 0 : sinograms.column_scale() * orbit.pixel_width / orbit.source_to_detector;
  for (const Index view : spread_views(std::ssize(views.angles), anchors)) {
    const auto scattered = [&](double step) { return std::fmod(step * static_cast<double>(anchors_.size()), 1); };
    Anchor anchor{view, scattered(0.754878), (scattered(0.569840) - 0.5) * (heights_[1] - heights_[0]), {}};
    for (Index step = -reach_; step < reach_; ++step) {
      const double fan_angle = std::atan((static_cast<double>(step) + anchor.phase) * tangent_per_step);
      anchor.opposites.push_back(opposite_at(views.angles[view] + radians(180) + (reversed ? 2 : -2) * fan_angle));
    }
    if (std::ranges::any_of(anchor.opposites, [](const Opposite& opposite) { return opposite.view >= 0; }))
      anchors_.push_back(std::move(anchor));
  }
}

OppositeRays::Opposite OppositeRays::opposite_at(double angle) const {
  const std::vector<double>& angles = views_.angles;
  const auto count = static_cast<int>(angles.size());
  const auto between = [&](int view, double at) {
    const int next = (view + 1) % count;
    const double gap = angles[next] + (next == 0 ? radians(360) : 0) - angles[view];
    return Opposite{gap < 3 * views_.step ? view : -1, next, static_cast<float>((at - angles[view]) / gap)};
  };
  angle = std::fmod(angle, radians(360));
  const Opposite found =
      between(static_cast<int>(std::ranges::upper_bound(angles, angle) - angles.begin()) - 1, angle);
  if (found.view >= 0 || !views_.extrapolates || found.next != 0) return found;
  if (angle - angles.back() < 1.6 * views_.step) return between(count - 2, angle);
  return radians(360) - angle < 1.6 * views_.step ? between(0, angle - radians(360)) : found;
}

Index OppositeRays::overlap(const Axis& axis) const {
  const double to_edge = std::min(axis[kColumn], static_cast<double>(orbit_.columns - 1) - axis[kColumn]);
  const double room = (to_edge - outermost_height() * std::abs(std::sin(axis[kRoll]))) / sinograms_.column_scale();
  return static_cast<Index>(std::clamp(room - 1, 0.0, static_cast<double>(reach_)));
}

/// The rays of an anchor that have opposites, at the height of the center row.
struct OppositeRays::AnchorRays {
  explicit AnchorRays(std::vector<Index> given)
      : steps(std::move(given)),
        own(std::ssize(steps)),
        before(std::ssize(steps)),
        after(std::ssize(steps)),
        parts(std::ssize(steps)) {}

  /// Each ray's number along the line, counted from the start of the overlap.
  std::vector<Index> steps;
  Sinograms::Points own;
  /// Each opposite ray lies between a point of `before` and one of `after`, at the fraction that `parts` gives.
  Sinograms::Points before;
  Sinograms::Points after;
  Eigen::ArrayXf parts;
};

OppositeRays::AnchorRays OppositeRays::rays_of(const Anchor& anchor, Index overlap,
                                               const std::vector<Eigen::Vector2f>& origins,
                                               const Eigen::Vector2f& step) const {
  const Opposite* const opposites = &anchor.opposites[reach_ - overlap];
  std::vector<Index> steps;
  steps.reserve(2 * overlap);
  for (Index i = 0; i < 2 * overlap; ++i) {
    if (opposites[i].view >= 0) steps.push_back(i);
  }
  AnchorRays rays(std::move(steps));
  for (Index ray = 0; ray < std::ssize(rays.steps); ++ray) {
    const auto place = [&](Sinograms::Points& points, Index view, float from_axis) {
      points.view[ray] = static_cast<int>(view);
      points.x[ray] = origins[view].x() + from_axis * step.x();
      points.y[ray] = origins[view].y() + from_axis * step.y();
    };
    const Opposite& other = opposites[rays.steps[ray]];
    const auto from_axis = static_cast<float>(static_cast<double>(rays.steps[ray] - overlap) + anchor.phase);
    place(rays.own, anchor.view, from_axis);
    place(rays.before, other.view, -from_axis);
    place(rays.after, other.next, -from_axis);
    rays.parts[ray] = other.part;
  }
  return rays;
}

OppositeRays::Comparison OppositeRays::compare(const Axis& axis, Index overlap) const {
  static const Index threads = host_threads();
  const Index anchors = std::ssize(anchors_);
  const double cosine = std::cos(axis[kRoll]);
  const double sine = std::sin(axis[kRoll]);
  const double rows_per_column = orbit_.pixel_width / orbit_.pixel_height;
  // `across` leads one pixel width away from the axis, and `along` one pixel width up it. Both are in the units of
  // the sinograms' samples.
  const Eigen::Vector2d corner = sinograms_.position_of(0, 0);
  const Eigen::Vector2d across = sinograms_.position_of(cosine, -sine * rows_per_column) - corner;
  const Eigen::Vector2d along = sinograms_.position_of(sine, cosine * rows_per_column) - corner;
  // The drift displaces the object's image in each view. This is the position of its origin.
  std::vector<Eigen::Vector2f> origins(views_.angles.size());
  for (std::size_t view = 0; view < origins.size(); ++view) {
    const double angle = views_.angles[view];
    const double time = static_cast<double>(views_.indices[view]) / static_cast<double>(orbit_.angles.size()) - 0.5;
    origins[view] =
        sinograms_
            .position_of(axis[kColumn] + time * (axis[kDriftX] * std::cos(angle) + axis[kDriftY] * std::sin(angle)),
                         orbit_.center_row.value() + time * axis[kDriftZ] * rows_per_column)
            .cast<float>();
  }
  const Eigen::Vector2f step = (across * sinograms_.column_scale()).cast<float>();
  std::vector<Comparison> of_anchors(anchors);
#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (Index index = 0; index < anchors; ++index) {
    const Anchor& anchor = anchors_[index];
    const AnchorRays rays = rays_of(anchor, overlap, origins, step);
    const Index pairs = std::ssize(rays.steps) - 2;
    // Each slope spans two steps. A run of slopes has no ray without an opposite, and belongs to one group.
    std::vector<std::pair<Range, Index>> runs;
    for (Index pair = 0; pair < pairs; ++pair) {
      if (rays.steps[pair + 2] != rays.steps[pair] + 2) continue;
      const Index group = anchors >= 2 * Index{kGroups} ? index * kGroups / anchors
                                                        : rays.steps[pair + 2] * kGroups / (2 * overlap);
      if (runs.empty() || runs.back().first.end != pair || runs.back().second != group)
        runs.emplace_back(Range{pair, pair}, group);
      ++runs.back().first.end;
    }
    for (int line = 0; line < kLines && !runs.empty(); ++line) {
      const Eigen::Vector2f up = (along * (heights_[line] + anchor.height_offset)).cast<float>();
      const Eigen::ArrayXf own = sinograms_.at(rays.own, up);
      const Eigen::ArrayXf opposite =
          (1 - rays.parts) * sinograms_.at(rays.before, up) + rays.parts * sinograms_.at(rays.after, up);
      for (const auto& [run, group] : runs) {
        const auto own_slopes = own.segment(run.begin + 2, run.size()) - own.segment(run.begin, run.size());
        const auto opposite_slopes =
            opposite.segment(run.begin + 2, run.size()) - opposite.segment(run.begin, run.size());
        of_anchors[index].difference(line, group) += (own_slopes - opposite_slopes).square().sum();
        of_anchors[index].detail(line, group) += (own_slopes.square() + opposite_slopes.square()).sum();
        of_anchors[index].pairs += run.size();
      }
    }
  }
  Comparison total;
  for (const Comparison& one : of_anchors) {
    total.difference += one.difference;
    total.detail += one.detail;
    total.pairs += one.pairs;
  }
  return total;
}

}  // namespace ctrecon
