#include "geometry/detector_bend.hpp"

#include "geometry/curved_detector.hpp"

namespace ctrecon {

DetectorBend::DetectorBend(const Geometry& geometry, const View& view, double middle_column, double middle_row) {
  if (geometry.detector_radius() == 0) return;
  const CurvedDetector detector(view, geometry.detector_radius());
  const auto in_rows = [&](const Eigen::Vector3d& mm) {
    return mm.dot(view.row_step) / view.row_step.squaredNorm();
  };
  const double columns_to_foot = -detector.middle_arc / detector.pitch;
  radians_per_column_ = static_cast<float>(detector.curvature * detector.pitch);
  radius_ratio_ = static_cast<float>(geometry.detector_radius() / detector.distance);
  foot_[0] = static_cast<float>(middle_column + columns_to_foot);
  foot_[1] = static_cast<float>(middle_row - in_rows(detector.middle_ray + columns_to_foot * view.column_step));
  skew_ = static_cast<float>(in_rows(view.column_step));
}

bool DetectorBend::is_like(const DetectorBend& other, double reach) const {
  const auto are_near = [](double a, double b, double scale) { return std::abs(a - b) <= 2e-7 * scale; };
  return are_near(radians_per_column_, other.radians_per_column_, radians_per_column_) &&
         are_near(radius_ratio_, other.radius_ratio_, radius_ratio_) && are_near(skew_, other.skew_, 1) &&
         are_near(foot_[0], other.foot_[0], reach) && are_near(foot_[1], other.foot_[1], reach);
}

}  // namespace ctrecon
