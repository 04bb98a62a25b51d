#include "phantom/line_integrals.hpp"

#include <fmt/core.h>

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>

#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/beam.hpp"
#include "geometry/curved_detector.hpp"

namespace ctrecon {
namespace {

using Eigen::Vector3d;

/// a + b i + c i^2
struct Quadratic {
  double a;
  double b;
  double c;

  double operator()(double i) const { return a + i * (b + i * c); }
};

/// Returns |start + i step|^2 as a function of i.
Quadratic squared_norm(const Vector3d& start, const Vector3d& step) {
  return {start.squaredNorm(), 2 * start.dot(step), step.squaredNorm()};
}

/// Returns a part of [0, count) that contains every i at which `q` is positive.
Range where_positive(const Quadratic& q, Index count) {
  if (!(q.c < 0)) return {0, count};
  const double discriminant = q.b * q.b - 4 * q.a * q.c;
  if (!(discriminant > 0)) return {};
  const double middle = -q.b / (2 * q.c);
  const double reach = -std::sqrt(discriminant) / (2 * q.c);
  const auto clamped = [&](double i) { return static_cast<Index>(std::clamp(i, 0.0, static_cast<double>(count))); };
  return {clamped(middle - reach), clamped(middle + reach + 1)};
}

/// Adds `weight` times the chord of ray i through the unit sphere to sums[i], with the chord in units of t. Ray i
/// is source + t d for t >= 0, where d = first + i step. It enters and leaves the sphere at
///   t = (-source . d -+ sqrt(|d|^2 - |source x d|^2)) / |d|^2
void add_chords(const Vector3d& source, const Vector3d& first, const Vector3d& step, double weight,
                std::vector<double>& sums) {
  const Quadratic norm = squared_norm(first, step);
  const Quadratic miss = squared_norm(source.cross(first), source.cross(step));
  const Quadratic radicand{norm.a - miss.a, norm.b - miss.b, norm.c - miss.c};
  const Quadratic toward{-source.dot(first), -source.dot(step), 0};
  const Range hits = where_positive(radicand, std::ssize(sums));
  // The index is an int because vector registers can convert an int to double. A detector's width fits in one.
  for (auto i = static_cast<int>(hits.begin); i < static_cast<int>(hits.end); ++i) {
    const double half = std::sqrt(std::max(radicand(i), 0.0));
    sums[i] += weight * std::min(2 * half, std::max(toward(i) + half, 0.0)) / norm(i);
  }
}

/// Works like add_chords(), for a parallel beam. Ray i is first + i step + t direction, for any t.
void add_parallel_chords(const Vector3d& direction, const Vector3d& first, const Vector3d& step, double weight,
                         std::vector<double>& sums) {
  const double norm = direction.squaredNorm();
  const Quadratic miss = squared_norm(first.cross(direction), step.cross(direction));
  const Quadratic radicand{norm - miss.a, -miss.b, -miss.c};
  const Range hits = where_positive(radicand, std::ssize(sums));
  for (auto i = static_cast<int>(hits.begin); i < static_cast<int>(hits.end); ++i) {
    sums[i] += weight * 2 * std::sqrt(std::max(radicand(i), 0.0)) / norm;
  }
}

}  // namespace

void check_ellipsoid(const Ellipsoid& ellipsoid, const std::string& where) {
  // The bounds keep every product finite.
  const auto within = [](const Vector3d& v, double low) { return (v.array() >= low && v.array() <= 1e9).all(); };
  if (!within(ellipsoid.semi_axes, 1e-9)) {
    throw InputError(fmt::format("the semi_axes of {} must be positive, from 1e-9 to 1e9 mm", where));
  }
  if (!within(ellipsoid.center, -1e9) || !within(ellipsoid.rotation, -1e9) ||
      !(std::abs(ellipsoid.attenuation) <= 1e9)) {
    throw InputError(fmt::format("the center, rotation and attenuation of {} must lie within +-1e9", where));
  }
}

std::vector<PhantomBody> bodies_of(const Phantom& phantom) {
  std::vector<PhantomBody> bodies;
  for (const Ellipsoid& ellipsoid : phantom.ellipsoids) {
    check_ellipsoid(ellipsoid, fmt::format("ellipsoid {}", bodies.size()));
    Eigen::Matrix3d turn = Eigen::Matrix3d::Identity();
    for (int axis = 0; axis < 3; ++axis) {
      turn = Eigen::AngleAxisd(radians(ellipsoid.rotation[axis]), Vector3d::Unit(axis)).toRotationMatrix() * turn;
    }
    bodies.push_back({ellipsoid.semi_axes.cwiseInverse().asDiagonal() * turn.transpose(), ellipsoid.center,
                      ellipsoid.attenuation});
  }
  return bodies;
}

LineIntegrals::LineIntegrals(const Phantom& phantom, const Geometry& geometry)
    : geometry_(geometry), bodies_(bodies_of(phantom)) {}

void LineIntegrals::compute_on_cylinder(const Box& box, float* values) const {
  std::vector<double> sums(box.y.size());
  for (Index index = box.z.begin; index < box.z.end; ++index) {
    const View& view = geometry_.views()[index];
    const CurvedDetector detector(view, geometry_.detector_radius());
    for (Index column = box.x.begin; column < box.x.end; ++column) {
      const Vector3d first_ray = detector.ray(static_cast<double>(column) - middle_of(geometry_.columns()),
                                              static_cast<double>(box.y.begin) - middle_of(geometry_.rows()));
      std::fill(sums.begin(), sums.end(), 0.0);
      for (const PhantomBody& body : bodies_) {
        const Eigen::Matrix3d& unit = body.to_unit_sphere;
        add_chords(unit * (view.source - body.center), unit * first_ray, unit * view.row_step, body.attenuation,
                   sums);
      }
      const Quadratic norm = squared_norm(first_ray, view.row_step);
      for (Index i = 0; i < box.y.size(); ++i) {
        values[box.offset(column, box.y.begin + i, index)] =
            static_cast<float>(sums[i] * std::sqrt(norm(static_cast<double>(i))));
      }
    }
  }
}

void LineIntegrals::compute(const Box& box, float* values) const {
  if (geometry_.detector_radius() > 0) return compute_on_cylinder(box, values);
  const auto from_middle = [](Index i, Index count) { return static_cast<double>(i) - middle_of(count); };
  const bool parallel = is_parallel(geometry_.beam());
  std::vector<double> sums(box.x.size());
  for (Index index = box.z.begin; index < box.z.end; ++index) {
    const View& view = geometry_.views()[index];
    for (Index row = box.y.begin; row < box.y.end; ++row) {
      const Vector3d first_pixel = view.detector_middle + from_middle(row, geometry_.rows()) * view.row_step +
                                   from_middle(box.x.begin, geometry_.columns()) * view.column_step;
      const Vector3d first_ray = parallel ? view.source : first_pixel - view.source;
      std::fill(sums.begin(), sums.end(), 0.0);
      for (const PhantomBody& body : bodies_) {
        const Eigen::Matrix3d& unit = body.to_unit_sphere;
        if (parallel) {
          add_parallel_chords(unit * first_ray, unit * (first_pixel - body.center), unit * view.column_step,
                              body.attenuation, sums);
        } else {
          add_chords(unit * (view.source - body.center), unit * first_ray, unit * view.column_step,
                     body.attenuation, sums);
        }
      }
      // sqrt(norm(i)) is the length in mm of one unit of t along ray i.
      const Quadratic norm = squared_norm(first_ray, parallel ? Vector3d::Zero() : view.column_step);
      float* const line = values + box.offset(box.x.begin, row, index);
      for (int i = 0; i < static_cast<int>(box.x.size()); ++i) {
        line[i] = static_cast<float>(sums[i] * std::sqrt(norm(i)));
      }
    }
  }
}

}  // namespace ctrecon
