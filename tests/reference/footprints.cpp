#include "reference/footprints.hpp"

#include <Eigen/Geometry>

namespace ctrecon::reference {
namespace {

/// A flat detector, whose coordinates are the indices of its pixels' centers.
class Plane {
 public:
  Plane(const Geometry& geometry, const View& view)
      : view_(view),
        parallel_(geometry.beam() == Beam::parallel),
        middle_(middle_of(geometry.columns()), middle_of(geometry.rows())) {
    Eigen::Matrix3d frame;
    frame << view.column_step, view.row_step, ray_to(view.detector_middle);
    inverse_ = frame.inverse();
  }

  Eigen::Vector3d ray_to(const Eigen::Vector3d& point) const {
    return parallel_ ? view_.source : point - view_.source;
  }
  Eigen::Vector3d point_at(const Eigen::Vector2d& pixel) const {
    return view_.detector_middle + (pixel.x() - middle_.x()) * view_.column_step +
           (pixel.y() - middle_.y()) * view_.row_step;
  }
  /// Returns a point's depth divided by the detector's.
  double depth_of(const Eigen::Vector3d& point) const {
    return parallel_ ? 1 : inverse_.row(2).dot(point - view_.source);
  }
  bool is_ahead(const Eigen::Vector3d& point, double mm) const {
    return parallel_ || depth_of(point) > mm * inverse_.row(2).norm();
  }
  Eigen::Vector2d pixel_of(const Eigen::Vector3d& point) const {
    return (inverse_ * (point - (parallel_ ? view_.detector_middle : view_.source))).head<2>() / depth_of(point) +
           middle_;
  }
  /// Returns the derivative of pixel_of() along a step.
  Eigen::Vector2d change_at(const Eigen::Vector3d& point, const Eigen::Vector3d& step) const {
    return (pixel_of(point + 1e-4 * step) - pixel_of(point - 1e-4 * step)) / 2e-4;
  }
  const View& view() const { return view_; }

 private:
  View view_;
  bool parallel_;
  Eigen::Vector2d middle_;
  Eigen::Matrix3d inverse_;
};

Plane upright_plane(const Geometry& geometry, const Grid& grid, const ShadowedView& choice, Index index) {
  View view = geometry.views()[index];
  view.column_step = Eigen::Vector3d::Map(choice.bounds.rays.column_step).cwiseProduct(grid.voxel_size());
  view.row_step = Eigen::Vector3d::Map(choice.bounds.rays.row_step).cwiseProduct(grid.voxel_size());
  return {geometry, view};
}

/// The shadow of a column of voxels on an upright detector.
class ColumnShadow {
 public:
  ColumnShadow(const Plane& plane, const Grid& grid, ShadowShape shape, Index x, Index y)
      : plane_(plane), grid_(grid), lowest_(grid.position(x, y, 0)), center_(plane.pixel_of(lowest_)) {
    const Eigen::Vector3d& size = grid.voxel_size();
    const double along_x = std::abs(plane.change_at(lowest_, {size.x(), 0, 0}).x());
    const double along_y = std::abs(plane.change_at(lowest_, {0, size.y(), 0}).x());
    const double one_side = shape == ShadowShape::side_along_x ? along_x : along_y;
    wide_ = shape == ShadowShape::both_sides ? std::max(along_x, along_y) : one_side;
    narrow_ = shape == ShadowShape::both_sides ? std::min(along_x, along_y) : 0;
    rows_per_voxel_ = size.z() / (plane.view().row_step.z() * plane.depth_of(lowest_));
  }

  /// Returns the box of the pixels' centers that the shadow of one voxel may touch.
  Eigen::AlignedBox2d reach_of(Index z) const {
    // Voxels within one diagonal of the plane through the source cast no shadow.
    if (!plane_.is_ahead(lowest_, grid_.voxel_size().head<2>().norm())) return {};
    const Eigen::Vector2d center = center_ + Eigen::Vector2d(0, static_cast<double>(z) * rows_per_voxel_);
    const Eigen::Vector2d half((wide_ + narrow_ + 1) / 2, (std::abs(rows_per_voxel_) + 1) / 2);
    return {center - half, center + half};
  }
  double slice_at(double row) const { return (row - center_.y()) / rows_per_voxel_; }

  double weight(Index z, const Eigen::Vector2d& pixel) const {
    const double offset = pixel.y() - center_.y() - static_cast<double>(z) * rows_per_voxel_;
    const double half = std::abs(rows_per_voxel_) / 2;
    const double overlap = std::max(std::min(offset + 0.5, half) - std::max(offset - 0.5, -half), 0.0);
    const View& view = plane_.view();
    const Eigen::Vector3d normal = view.column_step.cross(view.row_step).normalized();
    const double secant = 1 / std::abs(plane_.ray_to(plane_.point_at(pixel)).normalized().dot(normal));
    return grid_.voxel_size().head<2>().prod() / (view.column_step.head<2>().norm() * plane_.depth_of(lowest_)) *
           overlap * secant *
           (share_below(pixel.x() + 0.5 - center_.x()) - share_below(pixel.x() - 0.5 - center_.x()));
  }

 private:
  /// Integrates the trapezoid, of area 1, up to an offset from its center.
  double share_below(double offset) const {
    if (offset > 0) return 1 - share_below(-offset);
    const double into = std::max(offset + (wide_ + narrow_) / 2, 0.0);
    return (into < narrow_ ? into * into / (2 * narrow_) : into - narrow_ / 2) / wide_;
  }

  const Plane& plane_;
  const Grid& grid_;
  Eigen::Vector3d lowest_;
  Eigen::Vector2d center_;
  double wide_ = 0;
  double narrow_ = 0;
  double rows_per_voxel_ = 0;
};

/// Returns the Catmull-Rom spline through the running sums of an image that is 1 in pixel 0 and 0 elsewhere.
double running_sum_at(double position) {
  const auto keys = [](double t) {
    return t < 1 ? (1.5 * t - 2.5) * t * t + 1 : (t < 2 ? ((-0.5 * t + 2.5) * t - 4) * t + 2 : 0);
  };
  double sum = 0;
  for (int edge = 0; edge < position + 2; ++edge) sum += keys(std::abs(position - edge - 0.5));
  return sum;
}

struct Tap {
  Eigen::Vector2d pixel;
  double weight;
};

/// Returns the upright pixels that make a real one.
std::vector<Tap> taps_of(const Plane& real, const Plane& upright, const std::optional<PixelMap>& map,
                         const Eigen::Vector2d& pixel) {
  if (!map) return {{pixel, 1}};
  const Eigen::Vector3d point = real.point_at(pixel);
  const Eigen::Vector2d center = upright.pixel_of(point);
  Eigen::Matrix2d sides;
  sides << upright.change_at(point, real.view().column_step), upright.change_at(point, real.view().row_step);
  if (!map->turns_pixels) sides = Eigen::Matrix2d(sides.rowwise().norm().asDiagonal());
  const Eigen::Array2d lengths = sides.colwise().norm();
  const Eigen::Array2d reach = sides.cwiseAbs() * (0.5 + 1.5 / lengths).matrix();
  const Eigen::Array2i first = (center.array() - reach).ceil().cast<int>();
  const Eigen::Array2i last = (center.array() + reach).floor().cast<int>();
  std::vector<Tap> taps;
  for (int row = first.y(); row <= last.y(); ++row) {
    for (int column = first.x(); column <= last.x(); ++column) {
      Tap& tap = taps.emplace_back(Tap{Eigen::Vector2d(column, row), 1 / std::abs(sides.determinant())});
      const Eigen::Array2d offset = (sides.inverse() * (center - tap.pixel)).array() * lengths;
      for (const int i : {0, 1})
        tap.weight *= running_sum_at(offset[i] + lengths[i] / 2) - running_sum_at(offset[i] - lengths[i] / 2);
    }
  }
  return taps;
}

}  // namespace

FootprintReference::FootprintReference(const Geometry& geometry, const Grid& grid)
    : geometry_(geometry), grid_(grid), choices_(shadowed_views(geometry, grid)) {}

double FootprintReference::forward_at(const Voxel& pixel, const Samples& volume) const {
  const ShadowedView& choice = choices_[pixel.z];
  const Plane upright = upright_plane(geometry_, grid_, choice, pixel.z);
  const std::vector<Tap> taps =
      taps_of({geometry_, geometry_.views()[pixel.z]}, upright, choice.map, Eigen::Vector2d(pixel.x, pixel.y));
  const auto slices = static_cast<double>(grid_.size().z());
  double sum = 0;
  for (Index y = 0; y < grid_.size().y(); ++y) {
    for (Index x = 0; x < grid_.size().x(); ++x) {
      const ColumnShadow shadow(upright, grid_, choice.footprint.shape, x, y);
      const Eigen::AlignedBox2d reach = shadow.reach_of(0);
      for (const Tap& tap : taps) {
        if (tap.pixel.x() < reach.min().x() || tap.pixel.x() > reach.max().x()) continue;
        const auto [low, high] =
            std::minmax({shadow.slice_at(tap.pixel.y() - 0.5), shadow.slice_at(tap.pixel.y() + 0.5)});
        const auto end = static_cast<Index>(std::clamp(high + 2, 0.0, slices));
        for (auto z = static_cast<Index>(std::clamp(low, 0.0, slices)); z < end; ++z)
          sum += tap.weight * shadow.weight(z, tap.pixel) * volume(z, y, x);
      }
    }
  }
  return sum;
}

double FootprintReference::adjoint_at(const Voxel& voxel, const Samples& projections) const {
  const Eigen::AlignedBox2d detector(Eigen::Vector2d::Zero(),
                                     Eigen::Vector2d(geometry_.columns() - 1, geometry_.rows() - 1));
  double sum = 0;
  for (Index view = 0; view < std::ssize(choices_); ++view) {
    const ShadowedView& choice = choices_[view];
    const Plane real(geometry_, geometry_.views()[view]);
    const Plane upright = upright_plane(geometry_, grid_, choice, view);
    const ColumnShadow shadow(upright, grid_, choice.footprint.shape, voxel.x, voxel.y);
    const Eigen::AlignedBox2d reach = shadow.reach_of(voxel.z);
    if (reach.isEmpty()) continue;
    const Eigen::Vector2d halo =
        Eigen::Vector2d::Constant(choice.map ? std::ranges::max(choice.map->reach) + 0.1 : 0);
    const Eigen::AlignedBox2d with_halo(reach.min() - halo, reach.max() + halo);
    Eigen::AlignedBox2d near;
    for (int corner = 0; corner < 4; ++corner) {
      const Eigen::Vector3d point =
          upright.point_at(with_halo.corner(static_cast<Eigen::AlignedBox2d::CornerType>(corner)));
      real.depth_of(point) > 0 ? near.extend(real.pixel_of(point)) : near.extend(detector);
    }
    if (near.clamp(detector).isEmpty()) continue;
    const Eigen::AlignedBox<Index, 2> pixels = near.cast<Index>();
    for (Index row = pixels.min().y(); row <= pixels.max().y(); ++row) {
      for (Index column = pixels.min().x(); column <= pixels.max().x(); ++column) {
        for (const Tap& tap : taps_of(real, upright, choice.map, Eigen::Vector2d(column, row))) {
          if (reach.contains(tap.pixel))
            sum += tap.weight * shadow.weight(voxel.z, tap.pixel) * projections(view, row, column);
        }
      }
    }
  }
  return sum;
}

}  // namespace ctrecon::reference
