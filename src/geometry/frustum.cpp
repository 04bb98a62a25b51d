#include "geometry/frustum.hpp"

#include <cmath>

#include "geometry/beam.hpp"

namespace ctrecon {
Frustum::Frustum(const Geometry& geometry, const View& view, const ScanAxis& axis)
    : size_(geometry.columns(), geometry.rows()) {
  const bool parallel = is_parallel(geometry.beam());
  const Eigen::Vector3d ray = middle_direction(view, geometry.beam());
  const double to_detector = (view.detector_middle - view.source).norm();
  source_distance_ = parallel ? HUGE_VAL : std::max(ray.dot(axis.point - view.source), 1e-3 * to_detector);
  origin_ = view.detector_middle +
            (parallel ? ray.dot(axis.point - view.detector_middle) : source_distance_ - to_detector) * ray;
  const double shrink = parallel ? 1 : source_distance_ / to_detector;
  frame_ << shrink * view.column_step, shrink * view.row_step, ray;
  inverse_ = frame_.inverse();

  const Eigen::Vector3d sideways = axis.direction.cross(ray);
  steepness_ = sideways.norm();
  const auto along = [&](int i) { return std::abs(frame_.col(i).normalized().dot(sideways)); };
  across_axis_ = along(0) >= along(1) ? 0 : 1;
  half_size_ = frame_.col(across_axis_).norm() * size_[across_axis_] / 2;
  const Eigen::Vector3d off_axis = origin_ - axis.point;
  offset_ = (off_axis - off_axis.dot(axis.direction) * axis.direction).dot(frame_.col(across_axis_).normalized());
}

Eigen::AlignedBox3d Frustum::box_within(double radius) const {
  const double reach = radius / std::max(steepness_, 0.3);
  Eigen::AlignedBox3d box;
  for (int corner = 0; corner < 8; ++corner) {
    const double distance = corner < 4 ? -std::min(reach, 0.9 * source_distance_) : reach;
    const Eigen::Array2d pixel = Eigen::Array2d(corner % 2 - 0.5, corner % 4 < 2 ? -0.5 : 0.5) * size_;
    box.extend(origin_ + frame_.leftCols<2>() * (pixel * depth_at(distance)).matrix() + distance * frame_.col(2));
  }
  return box;
}

std::optional<Frustum::Image> Frustum::image_of(const Eigen::Vector3d& center, const Eigen::Array3d& sides) const {
  const Eigen::Vector3d at = inverse_ * (center - origin_);
  const double depth = depth_at(at.z());
  if (depth < 0.05) return std::nullopt;
  const Eigen::Vector2d pixel = at.head<2>() / depth;
  const Eigen::Matrix<double, 2, 3> slopes = inverse_.topRows<2>() - pixel * inverse_.row(2) / source_distance_;
  return Image{pixel.array() + size_ / 2, slopes.cwiseAbs() * sides.matrix() / (2 * depth)};
}

}  // namespace ctrecon
