// f(x) = sum over views of arc * R D / L^2 * q(the point where the ray through x meets the detector)
// q(u) = sum over columns u' of h(u - u') * w(u') * cos(u') * p(u') / t
//
// R is the source's distance from the axis. D and L are the distances from the source to the detector and to x,
// along the detector's normal. t is the pitch of the columns, h the ramp filter and w the redundancy weight.

#include "reference/fdk.hpp"

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "base/box.hpp"
#include "geometry/fan.hpp"

namespace ctrecon::reference {
namespace {

using Eigen::Vector2d;
using Eigen::Vector3d;
using std::numbers::pi;

/// `f` runs from 0 to 1 at the cutoff.
double window(Filter filter, double f) {
  switch (filter) {
    case Filter::shepp_logan: return f == 0 ? 1 : std::sin(pi * f / 2) / (pi * f / 2);
    case Filter::cosine: return std::cos(pi * f / 2);
    case Filter::hamming: return 0.54 + 0.46 * std::cos(pi * f);
    case Filter::hann: return 0.5 + 0.5 * std::cos(pi * f);
    case Filter::ram_lak: break;
  }
  return 1;
}

/// h(lag): the textbook Ram-Lak values, or else the inverse Fourier integral by Simpson's rule.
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

/// Half of the angle between the view's two neighbours on the circle. Equal angles count in the order of the views.
double arc_of(const Geometry& geometry, std::size_t view) {
  const auto angle = [&](std::size_t i) {
    return std::atan2(geometry.views()[i].source.x(), -geometry.views()[i].source.y());
  };
  double ahead = 2 * pi;
  double behind = 2 * pi;
  for (std::size_t other = 0; other < geometry.views().size(); ++other) {
    if (other == view) continue;
    double turn = angle(other) - angle(view);
    if (turn < 0 || (turn == 0 && other < view)) turn += 2 * pi;
    ahead = std::min(ahead, turn);
    behind = std::min(behind, 2 * pi - turn);
  }
  return (ahead + behind) / 2;
}

/// What the axis' place on the detector means for every view.
struct Coverage {
  explicit Coverage(const Geometry& geometry) : fan(geometry), columns{0, geometry.columns()} {
    if (centered()) return;
    const auto extra = std::min(static_cast<Index>(std::ceil((fan.wide - fan.overlap) / fan.pixel)), columns.end);
    (fan.wide_at_last_column ? columns.begin : columns.end) += fan.wide_at_last_column ? -extra : extra;
  }
  bool centered() const { return fan.wide - fan.narrow < fan.pixel; }
  double redundancy(double tangent) const {
    if (centered()) return 0.5;
    const double width = std::min(fan.overlap, 2 * (fan.wide - fan.narrow));
    const double t = std::clamp(1 - (fan.overlap - std::abs(tangent)) / width, 0.0, 1.0);
    const double step = 3 * t * t - 2 * t * t * t;
    return tangent * fan.wide_sign > 0 ? (1 + step) / 2 : (1 - step) / 2;
  }

  Fan fan;
  Range columns;  ///< where q is not zero
};

struct Problem {
  const Geometry& geometry;
  const LineIntegrals& line_integrals;
  Coverage coverage;
  std::vector<double> taps;
};

/// One term of the sum. It filters only the pixels that are asked for.
class Term {
 public:
  Term(const Problem& problem, Index index)
      : problem_(problem),
        index_(index),
        view_(problem.geometry.views()[index]),
        first_pixel_(view_.detector_middle -
                     view_.column_step * static_cast<double>(problem.geometry.columns() - 1) / 2 -
                     view_.row_step * static_cast<double>(problem.geometry.rows() - 1) / 2),
        normal_(view_.column_step.cross(view_.row_step).normalized()) {
    // D and t are measured in the orbit's plane.
    const double distance = std::abs(normal_.dot(first_pixel_ - view_.source)) * normal_.head<2>().norm();
    scale_ = arc_of(problem.geometry, index) * view_.source.head<2>().norm() * distance /
             view_.column_step.head<2>().norm();
  }

  double at(const Vector3d& point) {
    // first pixel + column * column step + row * row step = source + k * (point - source)
    Eigen::Matrix3d steps;
    steps << view_.column_step, view_.row_step, view_.source - point;
    const Vector3d hit = steps.inverse() * (view_.source - first_pixel_);
    double value = 0;
    for (const double row : {std::floor(hit.y()), std::floor(hit.y()) + 1}) {
      for (const double column : {std::floor(hit.x()), std::floor(hit.x()) + 1}) {
        value += (1 - std::abs(hit.y() - row)) * (1 - std::abs(hit.x() - column)) *
                 filtered(static_cast<Index>(row), static_cast<Index>(column));
      }
    }
    return scale_ * value / std::pow(normal_.dot(point - view_.source), 2);
  }

 private:
  const std::vector<double>& weighted(Index row) {
    std::vector<double>& values = weighted_[row];
    const Vector2d inward = -view_.source.head<2>().normalized();
    const Vector2d along(inward.y(), -inward.x());
    for (Index column = std::ssize(values); column < problem_.geometry.columns(); ++column) {
      const Vector3d ray = first_pixel_ + static_cast<double>(column) * view_.column_step +
                           static_cast<double>(row) * view_.row_step - view_.source;
      const double forward = inward.dot(ray.head<2>());
      values.push_back(problem_.line_integrals(index_, row, column) * forward / ray.norm() *
                       problem_.coverage.redundancy(along.dot(ray.head<2>()) / forward));
    }
    return values;
  }

  double filtered(Index row, Index column) {
    if (row < 0 || row >= problem_.geometry.rows() || !problem_.coverage.columns.contains(column)) return 0;
    const auto [entry, is_new] = filtered_.try_emplace({row, column}, 0);
    if (is_new) {
      const std::vector<double>& values = weighted(row);
      double sum = 0;
      for (Index i = 0; i < std::ssize(values); ++i) sum += values[i] * problem_.taps[std::abs(column - i)];
      entry->second = sum;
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

}  // namespace

std::vector<double> fdk(const Geometry& geometry, const Grid& grid, const LineIntegrals& line_integrals,
                        std::span<const Voxel> voxels, const FdkOptions& options) {
  Problem problem{geometry, line_integrals, Coverage(geometry), {}};
  for (Index lag = 0; lag < problem.coverage.columns.size(); ++lag) {
    problem.taps.push_back(tap(options, static_cast<double>(lag)));
  }
  std::vector<double> values(voxels.size());
  const Index views = geometry.shape()[0];
#pragma omp parallel for schedule(dynamic)
  for (Index view = 0; view < views; ++view) {
    Term term(problem, view);
    for (std::size_t i = 0; i < voxels.size(); ++i) {
      const double value = term.at(grid.position(voxels[i].x, voxels[i].y, voxels[i].z));
#pragma omp atomic
      values[i] += value;
    }
  }
  return values;
}

}  // namespace ctrecon::reference
