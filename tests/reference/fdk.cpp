// The FDK formula (Feldkamp, Davis and Kress 1984) for a flat detector:
//
//   f(x) = sum over views of arc * R D / L^2 * q(the point where the ray through x meets the detector)
//   q(u) = sum over columns u' of h(u - u') * w(u') * cos(u') * p(u') / t
//
// R is the source's distance from the axis. D and L are the distances from the source to a row of the detector and
// to x, measured across the rows and across the axis. p holds the line integrals, t is the pitch of the columns, h
// is the ramp filter, and w is the redundancy weight. p is extended past the sides of the detector, and the first
// and the last row of q are repeated once. h is periodic, with the length of the FFT that the library uses.
//
// A stack multiplies each circle's sum by its share in x. A helix filters other rows, and has its own weight for
// each ray through x in place of w, with R / L in place of (R / L)^2. The axis, the fit of a helix and the place of
// any virtual detector are taken from the library.

#include "reference/fdk.hpp"

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "base/box.hpp"
#include "fdk/circles.hpp"
#include "fdk/extension.hpp"
#include "fdk/ramp.hpp"
#include "reference/resampling.hpp"
#include "reference/voxel_weights.hpp"

namespace ctrecon::reference {
namespace {

using Eigen::Vector2d;
using Eigen::Vector3d;
using std::numbers::pi;

/// Returns the filter's window at the frequency `f`, which is 1 at the cutoff.
double window(Filter filter, double f) {
  switch (filter) {
    case Filter::ram_lak: return 1;
    case Filter::shepp_logan: return f == 0 ? 1 : std::sin(pi * f / 2) / (pi * f / 2);
    case Filter::cosine: return std::cos(pi * f / 2);
    case Filter::hamming: return 0.54 + 0.46 * std::cos(pi * f);
    case Filter::hann: return 0.5 + 0.5 * std::cos(pi * f);
  }
  return NAN;
}

/// Returns h(lag). The plain ramp has the closed form of Ramachandran and Lakshminarayanan (1971). Any other filter
/// is the inverse Fourier integral of its windowed ramp, by Simpson's rule.
double tap(const FdkOptions& options, double lag) {
  if (options.filter == Filter::ram_lak && options.cutoff == 1) {
    return lag == 0 ? 0.25 : -std::fmod(lag, 2) / std::pow(pi * lag, 2);
  }
  constexpr int kSteps = 1 << 13;
  const double top = options.cutoff / 2;
  double sum = 0;
  for (int i = 0; i <= kSteps; ++i) {
    const double f = top * i / kSteps;
    const int weight = i == 0 || i == kSteps ? 1 : 2 + 2 * (i % 2);
    sum += weight * f * window(options.filter, f / top) * std::cos(2 * pi * f * lag);
  }
  return 2 * sum * top / kSteps / 3;
}

/// The angular weights and the redundancy weights of a scan. It takes the kind of scan (full, short or half fan)
/// from the library's Coverage, and computes the weights itself.
struct Weights {
  Weights(const Geometry& geometry, const HelixFit* helix)
      : helix(helix),
        coverage(geometry),
        fan(coverage.fan),
        parallel(geometry.beam() == Beam::parallel),
        columns{0, geometry.columns()} {
    if (helix != nullptr || coverage.is_short || centered()) return;
    const auto extra = std::min(static_cast<Index>(std::ceil((fan.wide - fan.overlap) / fan.pixel)), columns.end);
    (fan.wide_at_last_column ? columns.begin : columns.end) += fan.wide_at_last_column ? -extra : extra;
  }
  bool centered() const { return fan.wide - fan.narrow < fan.pixel; }

  /// Returns half of the angle between the view's two neighbours. Views at equal angles are ordered by their index.
  double arc(std::size_t view) const {
    if (helix != nullptr) {
      const std::size_t before = std::max<std::size_t>(view, 1) - 1;
      const std::size_t after = std::min(view + 1, helix->angles.size() - 1);
      return std::abs(helix->angles[after] - helix->angles[before]) / static_cast<double>(after - before);
    }
    const double period = parallel && coverage.is_short ? pi : 2 * pi;
    double ahead = period;
    double behind = period;
    for (std::size_t other = 0; other < coverage.angles.size(); ++other) {
      if (other == view) continue;
      double turn = std::fmod(coverage.angles[other] - coverage.angles[view], period);
      if (turn < 0 || (turn == 0 && other < view)) turn += period;
      ahead = std::min(ahead, turn);
      behind = std::min(behind, period - turn);
    }
    const auto closed = [&](double gap) {
      return coverage.is_short && !parallel && gap > coverage.spread.widest_gap - 1e-9 ? coverage.spread.typical_gap
                                                                                       : gap;
    };
    return (closed(ahead) + closed(behind)) / 2;
  }

  /// Returns w for the ray whose fan angle has this tangent. The weights of a ray and of its opposite add up to 1.
  /// They serve the purpose of Parker's (1982) in a short scan and of Wang's (2002) in a half fan, but are built
  /// from smooth steps.
  double redundancy(std::size_t view, double tangent) const {
    if (helix != nullptr) return 1;
    if (coverage.is_short) {
      const auto presence = [&](double at) { return smooth_step(std::min(at, coverage.arc() - at) / (pi / 6)); };
      const double angle = coverage.spread.offsets[view] + coverage.spread.typical_gap / 2;
      return parallel ? 1
                      : presence(angle) /
                            (presence(angle) + presence(std::fmod(angle + pi - 2 * std::atan(tangent), 2 * pi)));
    }
    if (centered()) return 0.5;
    const double rise = std::max(2 * (fan.wide - fan.narrow), fan.overlap / 4);
    if (rise > fan.overlap / 2) return smooth_step((1 + tangent * fan.wide_sign / fan.overlap) / 2);
    const double step = smooth_step(1 - (fan.overlap - std::abs(tangent)) / rise);
    return tangent * fan.wide_sign > 0 ? (1 + step) / 2 : (1 - step) / 2;
  }

  const HelixFit* helix;  ///< null unless the scan is a helix
  Coverage coverage;
  Fan fan;
  bool parallel;
  Range columns;  ///< the columns in which q is not zero
};

struct Problem {
  const Geometry& geometry;
  Rows rows;
  Weights weights;
  Index longest_extension;
  std::vector<double> taps;  ///< one period of h
};

/// One view's term of the sum. It filters only the pixels that are asked for, and caches them.
class Term {
 public:
  Term(const Problem& problem, Index index)
      : problem_(problem),
        index_(index),
        view_(problem.geometry.views()[index]),
        first_pixel_(view_.detector_middle -
                     view_.column_step * static_cast<double>(problem.geometry.columns() - 1) / 2 -
                     view_.row_step * static_cast<double>(problem.geometry.rows() - 1) / 2),
        normal_(view_.column_step.cross(Vector3d::UnitZ()).normalized()),
        // In a parallel beam, R D / L^2 is the cosine of the detector's yaw.
        scale_(problem.weights.arc(index) / view_.column_step.head<2>().norm() *
               (parallel() ? std::abs(normal_.dot(view_.source)) / view_.source.head<2>().norm()
                           : view_.source.head<2>().norm())) {}

  /// Returns the term at a point in mm. In a fan beam the point's height is ignored.
  double at(const Vector3d& point, bool fan_beam) {
    // first pixel + column * column step + row * row step = point + k * the ray's direction
    Eigen::Matrix3d steps;
    steps << view_.column_step, view_.row_step, parallel() ? view_.source : Vector3d(point - view_.source);
    Vector3d hit = steps.inverse() * (point - first_pixel_);
    if (fan_beam) hit.y() = 0;
    double value = 0;
    for (const double row : {std::floor(hit.y()), std::floor(hit.y()) + 1}) {
      for (const double column : {std::floor(hit.x()), std::floor(hit.x()) + 1}) {
        value += (1 - std::abs(hit.y() - row)) * (1 - std::abs(hit.x() - column)) *
                 filtered(static_cast<Index>(row), static_cast<Index>(column));
      }
    }
    if (parallel()) return scale_ * value;
    // D / L^2 is split into (D / L)^2 at the point and 1 / D in each row.
    return scale_ * value * std::pow(distance_to(hit.y()) / normal_.dot(point - view_.source), 2);
  }

 private:
  bool parallel() const { return problem_.weights.parallel; }

  double distance_to(double row) const {
    return std::abs(normal_.dot(first_pixel_ + row * view_.row_step - view_.source));
  }

  /// Returns the row's extension, as a function of the distance in columns past its first or last edge. The
  /// extension is the projection of a uniform cylinder about the axis, which for air is infinitely wide.
  std::function<double(double)> extension(const std::vector<double>& row, bool after_last) const {
    const auto columns = static_cast<int>(problem_.geometry.columns());
    double edge = 0;
    double inside = 0;
    double mean_square = 0;
    for (int probe = 0; probe < kProbes; ++probe) {
      const double value = row[probe_column(probe, columns)];
      if (probe / kEdgeProbes == (after_last ? 1 : 0)) edge += value / kEdgeProbes;
      if (probe / kEdgeProbes == (after_last ? 3 : 2)) inside += value / kEdgeProbes;
      if (probe >= kProbes - kSpreadProbes) mean_square += value * value / kSpreadProbes;
    }
    const Fan& fan = problem_.weights.fan;
    const double reach = (after_last == fan.wide_at_last_column ? fan.wide : fan.narrow) / fan.pixel;
    const auto longest = static_cast<double>(problem_.longest_extension);
    const auto beyond = [reach](double distance) { return std::pow(reach + distance, 2) - reach * reach; };
    // The square of the extension is edge^2 - k (s^2 - reach^2), at s columns from the axis. For a high edge, k
    // gives the row its mean square, but must end the cylinder within the longest extension. For a low edge, k is
    // at most that of the row's own slope.
    const double of_cylinder =
        std::max(1.5 * (mean_square - edge * edge) / (reach * reach), edge * edge / beyond(longest));
    const double of_slope = (std::pow(std::max(inside, edge), 2) - edge * edge) / beyond(probe_inset(columns));
    const double k = edge < 0 ? 0
                              : std::lerp(std::min(of_slope, of_cylinder), of_cylinder,
                                          smooth_step(4 * edge * edge / mean_square - 1));
    return [=](double distance) {
      const double square = edge * edge - k * beyond(distance);
      return square > 0 && mean_square > 0 && distance < longest ? std::copysign(std::sqrt(square), edge) : 0;
    };
  }

  /// Returns the extended row times the cosine and redundancy weights. Element 0 is the column -longest_extension.
  const std::vector<double>& weighted(Index row) {
    std::vector<double>& values = weighted_[row];
    if (!values.empty()) return values;
    const std::vector<double> measured = problem_.rows(index_, row);
    const std::array sides{extension(measured, false), extension(measured, true)};
    const Index last = problem_.geometry.columns() - 1;
    const Vector2d inward = (parallel() ? 1 : -1) * view_.source.head<2>().normalized();
    const Vector2d along(inward.y(), -inward.x());
    for (Index column = -problem_.longest_extension; column <= last + problem_.longest_extension; ++column) {
      const Vector3d pixel = first_pixel_ + static_cast<double>(column) * view_.column_step +
                             static_cast<double>(row) * view_.row_step;
      const Vector3d ray = parallel() ? view_.source : Vector3d(pixel - view_.source);
      const double forward = inward.dot(ray.head<2>());
      const double tangent = parallel() ? along.dot(pixel.head<2>()) / SourceFrame(view_, Beam::parallel).radius
                                        : along.dot(ray.head<2>()) / forward;
      const Index beyond = std::max(-column, column - last);
      const double value = beyond <= 0 ? measured[column] : sides[column > 0 ? 1 : 0](static_cast<double>(beyond));
      values.push_back(value * forward / ray.norm() * problem_.weights.redundancy(index_, tangent));
    }
    return values;
  }

  double filtered(Index row, Index column) {
    if (row < -1 || row > problem_.geometry.rows() || !problem_.weights.columns.contains(column)) return 0;
    row = std::clamp<Index>(row, 0, problem_.geometry.rows() - 1);
    const auto [entry, is_new] = filtered_.try_emplace({row, column}, 0);
    if (is_new) {
      const std::vector<double>& values = weighted(row);
      double sum = 0;
      const Index period = std::ssize(problem_.taps);
      for (Index i = 0; i < std::ssize(values); ++i) {
        const Index lag = std::abs(column + problem_.longest_extension - i);
        sum += values[i] * problem_.taps[lag < period ? lag : lag - period];
      }
      entry->second = parallel() ? sum : sum / distance_to(static_cast<double>(row));
    }
    return entry->second;
  }

  const Problem& problem_;
  Index index_;
  View view_;
  Vector3d first_pixel_;
  Vector3d normal_;
  double scale_;
  std::map<Index, std::vector<double>> weighted_;
  std::map<std::pair<Index, Index>, double> filtered_;
};

/// Gives the factor for one view's term at one of the points.
using PointWeight = std::function<double(Index view, std::size_t point)>;

/// Adds the terms of all views of a problem to the values at the points.
void add_terms(Problem problem, const FdkOptions& options, const std::vector<Vector3d>& points, bool fan_beam,
               const PointWeight& weight_of, std::vector<double>& values) {
  const Index period = fft_length_for(problem.weights.columns.size());
  for (Index lag = 0; lag < period; ++lag) {
    problem.taps.push_back(2 * lag > period ? problem.taps[period - lag] : tap(options, static_cast<double>(lag)));
  }
  const Index views = problem.geometry.shape()[0];
#pragma omp parallel for schedule(dynamic)
  for (Index view = 0; view < views; ++view) {
    Term term(problem, view);
    for (std::size_t i = 0; i < points.size(); ++i) {
      const double weight = weight_of(view, i);
      const double value = weight != 0 ? weight * term.at(points[i], fan_beam) : 0;
#pragma omp atomic
      values[i] += value;
    }
  }
}

Index longest_extension(const Geometry& geometry, const FdkOptions& options) {
  return options.extend_rows ? (geometry.columns() - 1) / 2 : 0;
}

}  // namespace

std::vector<double> fdk(const Geometry& geometry, const Grid& grid, const LineIntegrals& line_integrals,
                        std::span<const Voxel> voxels, const FdkOptions& options) {
  const Trajectory trajectory(geometry);
  const Geometry& real = trajectory.geometry;
  const auto place = [&](const Voxel& voxel, Index z) -> Vector3d {
    return trajectory.to_axis_frame * grid.position(voxel.x, voxel.y, z);
  };
  std::vector<Vector3d> points(voxels.size());
  std::ranges::transform(voxels, points.begin(), [&](const Voxel& voxel) { return place(voxel, voxel.z); });
  std::vector<double> values(voxels.size());

  if (trajectory.travels() && trajectory.circles.empty()) {
    const Helix helix(trajectory, grid, [](std::string_view /*notice*/) {});
    const HelixFit& fit = helix.fit();
    const Geometry& flat = helix.detector().geometry;
    Rows rows = resampled_rows(real, flat, line_integrals);
    if (fit.curvature > 0) rows = differentiated_rows(flat, fit.angles, rows);
    const HelixWeights nodes = helix.weights_for(grid, trajectory).helix;
    const auto weight_of = [&](Index view, std::size_t i) {
      const double angle = fit.angles[view];
      const auto at_node = [&](Index z) {
        const Vector3d point = place(voxels[i], z);
        return helix_weight(fit, angle, point) *
               (1 + fit.curvature * Vector2d(-std::sin(angle), std::cos(angle)).dot(point.head<2>()));
      };
      const int past = nodes.past_node(static_cast<int>(voxels[i].z - grid.size().z() / 2), nodes.node_spacing);
      return std::lerp(at_node(voxels[i].z - past), at_node(voxels[i].z - past + nodes.node_spacing),
                       static_cast<double>(past) / nodes.node_spacing);
    };
    add_terms({flat, rows, {flat, &fit}, longest_extension(flat, options), {}}, options, points, false, weight_of,
              values);
    return values;
  }

  const Circles scan(trajectory);
  const Rows rows =
      scan.detector ? resampled_rows(real, scan.filtered(), line_integrals) : rows_of(real, line_integrals);
  std::vector<Geometry> circles;
  circles.reserve(scan.views.size());
  for (const ViewList& views : scan.views) circles.push_back(with_only(scan.filtered(), views));
  const ImageOnAxis image(real.views()[0], real.beam());
  const bool fan_beam =
      real.rows() == 1 && grid.size().z() == 1 &&
      2 * std::abs((trajectory.to_axis_frame * grid.center()).z() - image.middle_z) <= image.pixel_height;
  for (std::size_t circle = 0; circle < circles.size(); ++circle) {
    const Geometry& own = circles[circle];
    const auto own_rows = [&](Index view, Index row) { return rows(scan.views[circle][view], row); };
    const auto share = [&](Index /*view*/, std::size_t i) { return stack_share(circles, circle, points[i]); };
    add_terms({own, own_rows, {own, nullptr}, longest_extension(own, options), {}}, options, points, fan_beam,
              share, values);
  }
  return values;
}

}  // namespace ctrecon::reference
