#include "reference/resampling.hpp"

#include "base/box.hpp"
#include "geometry/curved_detector.hpp"

namespace ctrecon::reference {
namespace {

/// Returns the kernel of cubic convolution (Keys 1981).
double keys_kernel(double distance) {
  const double s = std::abs(distance);
  if (s >= 2) return 0;
  return s < 1 ? 1.5 * s * s * s - 2.5 * s * s + 1 : -0.5 * s * s * s + 2.5 * s * s - 4 * s + 2;
}

Eigen::Vector3d pixel_center(const Geometry& geometry, Index view, Index row, Index column) {
  const View& own = geometry.views()[view];
  return own.detector_middle + (static_cast<double>(column) - middle_of(geometry.columns())) * own.column_step +
         (static_cast<double>(row) - middle_of(geometry.rows())) * own.row_step;
}

/// Returns the column and the row, from the detector's middle, at which the ray through a point meets the detector.
Eigen::Vector2d hit_by_ray_through(const Eigen::Vector3d& point, const Geometry& geometry, const View& view) {
  const Eigen::Vector3d ray =
      geometry.beam() == Beam::parallel ? view.source : Eigen::Vector3d(point - view.source);
  if (geometry.detector_radius() == 0) {
    Eigen::Matrix3d steps;
    steps << view.column_step, view.row_step, ray;
    return (steps.inverse() * (point - view.detector_middle)).head<2>();
  }
  const CurvedDetector detector(view, geometry.detector_radius());
  const double fan_angle = std::atan2(ray.dot(detector.across), ray.dot(detector.outward));
  double column = 0;
  for (int i = 0; i < 8; ++i) {
    const double here = detector.fan_angle(column);
    column += (fan_angle - here) / (detector.fan_angle(column + 1) - here);
  }
  const Eigen::Vector3d to_column = detector.ray(column, 0);
  const Eigen::Vector3d to_hit = ray * to_column.dot(detector.outward) / ray.dot(detector.outward);
  return {column, (to_hit - to_column).dot(view.row_step) / view.row_step.squaredNorm()};
}

}  // namespace

Rows rows_of(const Geometry& geometry, const LineIntegrals& line_integrals) {
  return [&](Index view, Index row) {
    std::vector<double> values(geometry.columns());
    for (Index column = 0; column < geometry.columns(); ++column)
      values[column] = line_integrals(view, row, column);
    return values;
  };
}

Rows resampled_rows(const Geometry& real, const Geometry& flat, const LineIntegrals& line_integrals) {
  return [&](Index view, Index row) {
    std::vector<double> values(flat.columns());
    for (Index column = 0; column < flat.columns(); ++column) {
      const Eigen::Vector2d hit =
          hit_by_ray_through(pixel_center(flat, view, row, column), real, real.views()[view]) +
          Eigen::Vector2d(middle_of(real.columns()), middle_of(real.rows()));
      for (Index tap = 0; tap < 16; ++tap) {
        const Index x = static_cast<Index>(std::floor(hit.x())) + tap % 4 - 1;
        const Index y = static_cast<Index>(std::floor(hit.y())) + tap / 4 - 1;
        const double weight =
            keys_kernel(hit.x() - static_cast<double>(x)) * keys_kernel(hit.y() - static_cast<double>(y));
        if (weight == 0) continue;
        values[column] += weight * line_integrals(view, std::clamp<Index>(y, 0, real.rows() - 1),
                                                  std::clamp<Index>(x, 0, real.columns() - 1));
      }
    }
    return values;
  };
}

Rows differentiated_rows(const Geometry& flat, const std::vector<double>& angles, Rows rows) {
  return [&, rows = std::move(rows)](Index view, Index row) {
    const View& own = flat.views()[view];
    const double radius = own.source.head<2>().norm();
    const Eigen::Vector3d tangent = Eigen::Vector3d::UnitZ().cross(own.source) / radius;
    const double step = own.column_step.dot(tangent) / radius;
    const double slope = own.column_step.z() / own.column_step.dot(tangent);
    const Index earlier = std::max<Index>(view - 1, 0);
    const Index later = std::min(view + 1, flat.shape()[0] - 1);
    const Index lower = std::max<Index>(row - 1, 0);
    const Index upper = std::min(row + 1, flat.rows() - 1);
    const std::array around{rows(earlier, row), rows(later, row), rows(view, lower), rows(view, upper)};

    std::vector<double> values = rows(view, row);
    std::vector<double> cosines(values.size());
    double integral = 0;
    for (Index x = 0; x < flat.columns(); ++x) {
      const Eigen::Vector3d ray = (pixel_center(flat, view, row, x) - own.source) / radius;
      const double u = ray.dot(tangent);
      const auto a = [&](double further) {
        return (1 + std::pow(u + further, 2)) / std::hypot(1, u + further, ray.z() + slope * further);
      };
      const double by_angle = (around[1][x] - around[0][x]) / (angles[later] - angles[earlier]);
      const double by_height =
          (around[3][x] - around[2][x]) * radius / own.row_step.z() / static_cast<double>(upper - lower);
      cosines[x] = 1 / ray.norm();
      const double rest = cosines[x] * (by_angle + (u * ray.z() - slope * (1 + u * u)) * by_height) -
                          values[x] * (a(1e-5) - a(-1e-5)) / 2e-5;
      values[x] = a(0) * values[x] + integral + rest * step / 2;
      integral += rest * step;
    }
    for (Index x = 0; x < flat.columns(); ++x) values[x] = (values[x] - integral / 2) / cosines[x];
    return values;
  };
}

}  // namespace ctrecon::reference
