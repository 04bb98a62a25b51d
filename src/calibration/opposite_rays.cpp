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

OppositeRays::Comparison OppositeRays::compare(const Axis& axis, Index overlap) const {
  static const Index threads = host_threads();
  const Index anchors = std::ssize(anchors_);
  const double cosine = std::cos(axis[kRoll]);
  const double sine = std::sin(axis[kRoll]);
  const double rows_per_column = orbit_.pixel_width / orbit_.pixel_height;
  // The drift displaces the object's image in each view. These are the column and the row of its origin.
  std::vector<Eigen::Vector2d> origins;
  for (std::size_t view = 0; view < views_.angles.size(); ++view) {
    const double angle = views_.angles[view];
    const double time = static_cast<double>(views_.indices[view]) / static_cast<double>(orbit_.angles.size()) - 0.5;
    origins.emplace_back(axis[kColumn] + time * (axis[kDriftX] * std::cos(angle) + axis[kDriftY] * std::sin(angle)),
                         orbit_.center_row.value() + time * axis[kDriftZ] * rows_per_column);
  }
  std::vector<Comparison> of_anchors(anchors);
#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (Index index = 0; index < anchors; ++index) {
    const Anchor& anchor = anchors_[index];
    std::vector<float> own(2 * overlap);
    std::vector<float> opposite(2 * overlap);
    for (int line = 0; line < kLines; ++line) {
      const double up = heights_[line] + anchor.height_offset;
      const auto sample = [&](Index view, double across) {
        return sinograms_.at(view, origins[view].x() + across * cosine + up * sine,
                             origins[view].y() + (up * cosine - across * sine) * rows_per_column);
      };
      for (Index i = 0; i < 2 * overlap; ++i) {
        const Opposite& other = anchor.opposites[reach_ - overlap + i];
        own[i] = NAN;
        if (other.view < 0) continue;
        const double across = (static_cast<double>(i - overlap) + anchor.phase) * sinograms_.column_scale();
        own[i] = sample(anchor.view, across);
        opposite[i] = (1 - other.part) * sample(other.view, -across) + other.part * sample(other.next, -across);
        if (i < 2 || std::isnan(own[i - 2])) continue;
        const double own_slope = own[i] - own[i - 2];
        const double opposite_slope = opposite[i] - opposite[i - 2];
        const Index group = anchors >= 2 * Index{kGroups} ? index * kGroups / anchors : i * kGroups / (2 * overlap);
        of_anchors[index].difference(line, group) += (own_slope - opposite_slope) * (own_slope - opposite_slope);
        of_anchors[index].detail(line, group) += own_slope * own_slope + opposite_slope * opposite_slope;
        ++of_anchors[index].pairs;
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
