#include "geometry/scan_axis.hpp"

#include <Eigen/Eigenvalues>
#include <optional>

#include "geometry/beam.hpp"

namespace ctrecon {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

template <class OfView>
Vector3d mean_over_views(const Geometry& geometry, OfView of_view) {
  Vector3d sum = Vector3d::Zero();
  for (const View& view : geometry.views()) sum += of_view(view);
  return sum / static_cast<double>(geometry.views().size());
}

template <class OfView>
Matrix3d covariance_over_views(const Geometry& geometry, OfView of_view) {
  const Vector3d mean = mean_over_views(geometry, of_view);
  Matrix3d sum = Matrix3d::Zero();
  for (const View& view : geometry.views()) {
    const Vector3d deviation = of_view(view) - mean;
    sum += deviation * deviation.transpose();
  }
  return sum / static_cast<double>(geometry.views().size());
}

/// The principal components of a covariance, in the order of rising variance.
struct Spread {
  explicit Spread(const Matrix3d& covariance) {
    Eigen::SelfAdjointEigenSolver<Matrix3d> solver;
    solver.computeDirect(covariance);
    variances = solver.eigenvalues();
    directions = solver.eigenvectors();
  }

  /// Returns whether the points lie in a plane, up to a variance of `thickness` times the next larger one.
  bool is_planar(double thickness) const {
    return variances[1] > 1e-5 * variances[2] && variances[0] < thickness * variances[1];
  }

  Vector3d variances;
  Matrix3d directions;
};

/// A vector that is fixed to a turning detector sweeps a cone about the axis, whatever the orbit and the shifts
/// are. The detector's own axes therefore give the direction, unless only the source moves.
Vector3d direction_of_axis(const Geometry& geometry) {
  constexpr double kWobble = 0.02;
  const bool parallel = is_parallel(geometry.beam());
  const auto normal = [](const View& view) { return view.column_step.cross(view.row_step).normalized(); };
  const Spread of_detector(
      covariance_over_views(geometry, [](const View& view) { return view.column_step.normalized(); }) +
      covariance_over_views(geometry, [](const View& view) { return view.row_step.normalized(); }) +
      covariance_over_views(geometry, normal));
  const Spread of_source(covariance_over_views(
      geometry, [&](const View& view) { return parallel ? view.source.normalized() : view.source; }));
  const View& first = geometry.views().front();
  const double pixel = parallel ? 1e-4 : first.column_step.norm();
  const bool source_moves = of_source.variances[2] > pixel * pixel;
  const bool is_exact_circle = of_source.is_planar(1e-9) && of_source.variances[1] > 0.05 * of_source.variances[2];

  if (source_moves && is_exact_circle) return of_source.directions.col(0);
  if (of_detector.variances[1] > 1e-4 && of_detector.is_planar(kWobble)) return of_detector.directions.col(0);
  if (!source_moves) return Vector3d::UnitZ();
  // The plane of a nearly straight path is that of its errors, or of a curve that is too slight to trust.
  if (of_source.variances[1] > 1e-2 * of_source.variances[2])
    return of_source.is_planar(kWobble) ? Vector3d(of_source.directions.col(0)) : Vector3d::UnitZ();
  // The source moves along a line, as in a linear tomosynthesis. The axis runs across that line and the beam.
  const Vector3d across = of_source.directions.col(2).cross(
      mean_over_views(geometry, [&](const View& view) { return middle_direction(view, geometry.beam()); }));
  return across.norm() > 0.1 ? across.normalized() : Vector3d::UnitZ();
}

/// Returns the point that is nearest to all rays through the detector's middle.
Vector3d crossing_of_rays(const Geometry& geometry, const Vector3d& fallback) {
  const auto count = static_cast<double>(geometry.views().size());
  Matrix3d squares = Matrix3d::Zero();
  Vector3d offsets = Vector3d::Zero();
  for (const View& view : geometry.views()) {
    const Vector3d ray = middle_direction(view, geometry.beam());
    const Vector3d to_ray = view.detector_middle - fallback;
    squares += ray * ray.transpose() / count;
    offsets += (to_ray - ray.dot(to_ray) * ray) / count;
  }
  return fallback + ((1 + 1e-6) * Matrix3d::Identity() - squares).inverse() * offsets;
}

/// Fits a circle to the sources, as seen along the axis, by Kasa's method (1976). Returns a point of the axis, or
/// nothing if the sources do not curve clearly more than they stray from the circle.
std::optional<Vector3d> center_of_sources(const Geometry& geometry, const Vector3d& direction) {
  const auto in_plane = [&](const View& view) -> Vector3d {
    return view.source - view.source.dot(direction) * direction;
  };
  const Vector3d mean = mean_over_views(geometry, in_plane);
  const Matrix3d covariance = covariance_over_views(geometry, in_plane);
  const Spread spread(covariance);
  if (!spread.is_planar(1)) return std::nullopt;
  const Vector3d skew = mean_over_views(geometry, [&](const View& view) -> Vector3d {
    return (in_plane(view) - mean).squaredNorm() * (in_plane(view) - mean);
  });
  Vector3d center =
      mean + (covariance + spread.variances[2] * direction * direction.transpose()).inverse() * skew / 2;
  const auto radius = [&](const View& view) { return Vector3d((in_plane(view) - center).norm(), 0, 0); };
  if (!(covariance_over_views(geometry, radius)(0, 0) < 0.05 * spread.variances[1])) return std::nullopt;
  return center;
}

/// In a parallel beam, the detector's middle keeps its distance beside the axis. Returns the point of the axis that
/// fits this best, or nothing if the beam turns too little.
std::optional<Vector3d> center_of_parallel_beam(const Geometry& geometry, const Vector3d& direction) {
  const auto sideways = [&](const View& view) -> Vector3d { return direction.cross(view.source).normalized(); };
  const Vector3d mean = mean_over_views(geometry, sideways);
  const Matrix3d covariance = covariance_over_views(geometry, sideways);
  if (!(Spread(covariance).variances[1] > 1e-3)) return std::nullopt;
  const Vector3d products = mean_over_views(geometry, [&](const View& view) -> Vector3d {
    return sideways(view).dot(view.detector_middle) * (sideways(view) - mean);
  });
  return (covariance + direction * direction.transpose()).inverse() * products;
}

/// Returns whether the rays of the middle view pass through a point.
bool is_in_the_beam(const Geometry& geometry, const Vector3d& point) {
  const View& view = geometry.views()[geometry.views().size() / 2];
  const bool parallel = is_parallel(geometry.beam());
  Matrix3d steps;
  steps << view.column_step, view.row_step, parallel ? view.source : view.detector_middle - view.source;
  const Vector3d at = steps.inverse() * (point - (parallel ? view.detector_middle : view.source));
  const double depth = parallel ? 1 : at.z();
  return std::abs(at.x()) < depth * static_cast<double>(geometry.columns()) / 2 &&
         std::abs(at.y()) < depth * static_cast<double>(geometry.rows()) / 2;
}

/// Returns the root mean square of how far, in columns, the image of a line strays from its mean position.
double wander_of_image(const Geometry& geometry, const Vector3d& point, const Vector3d& direction) {
  const auto column = [&](const View& view) {
    const Vector3d normal = direction.cross(point - view.source);
    return Vector3d(normal.dot(view.source - view.detector_middle) / normal.dot(view.column_step), 0, 0);
  };
  return std::sqrt(covariance_over_views(geometry, column)(0, 0));
}

/// Returns whether the center of the sources' circle is where the object is. It is not if the source's distance
/// varies along the orbit, or if the source swings about some other point over a fixed detector.
bool object_turns_about(const Geometry& geometry, const Vector3d& center, const Vector3d& direction,
                        const Vector3d& fallback, const Vector3d& crossing) {
  const Matrix3d of_normals = covariance_over_views(
      geometry, [](const View& view) { return view.column_step.cross(view.row_step).normalized(); });
  const View& middle = geometry.views()[geometry.views().size() / 2];
  const Vector3d normal = middle.column_step.cross(middle.row_step).normalized();
  if (of_normals.trace() > 1e-4) {
    const double wander = wander_of_image(geometry, center, direction);
    const Vector3d& other = is_in_the_beam(geometry, fallback) ? fallback : crossing;
    return !(wander > 1 && wander > 10 * wander_of_image(geometry, other, direction));
  }
  if (std::abs(normal.dot(direction)) > 0.5) return true;
  const double depth = normal.dot(center - middle.source) / normal.dot(middle.detector_middle - middle.source);
  return depth > 0 && depth < 1 && is_in_the_beam(geometry, center + crossing.dot(direction) * direction);
}

}  // namespace

ScanAxis::ScanAxis(const Geometry& geometry, const Vector3d& fallback) : direction(direction_of_axis(geometry)) {
  const auto side = static_cast<double>(std::max(geometry.columns(), geometry.rows()));
  Index largest = 0;
  direction.cwiseAbs().maxCoeff(&largest);
  if (direction[largest] < 0) direction = -direction;
  if (direction.head<2>().norm() * side < 1 && direction.head<2>().norm() < 2e-3) direction = Vector3d::UnitZ();

  const bool parallel = is_parallel(geometry.beam());
  const Vector3d crossing = crossing_of_rays(geometry, fallback);
  std::optional<Vector3d> fitted =
      parallel ? center_of_parallel_beam(geometry, direction) : center_of_sources(geometry, direction);
  if (fitted && !parallel && !object_turns_about(geometry, *fitted, direction, fallback, crossing)) fitted.reset();
  is_fitted = fitted.has_value();
  point = fitted.value_or(is_in_the_beam(geometry, fallback) ? fallback : crossing);
  point -= point.dot(direction) * direction;

  // The shifts of a parallel beam's detector pass for a displaced axis, so that beam gets a wider tolerance.
  const View& first = geometry.views().front();
  const double pixels = parallel
                            ? static_cast<double>(geometry.columns()) / 20
                            : (first.source - crossing).norm() / (first.source - first.detector_middle).norm() / 2;
  if (point.norm() < pixels * first.column_step.norm()) point.setZero();
  point += crossing.dot(direction) * direction;
}

Eigen::Isometry3d ScanAxis::to_axis_frame() const {
  Eigen::Isometry3d motion = Eigen::Isometry3d::Identity();
  const Vector3d hinge = direction.cross(Vector3d::UnitZ());
  if (hinge.norm() > 0)
    motion.rotate(Eigen::AngleAxisd(std::atan2(hinge.norm(), direction.z()), hinge.normalized()));
  return motion.translate(point.dot(direction) * direction - point);
}

}  // namespace ctrecon
