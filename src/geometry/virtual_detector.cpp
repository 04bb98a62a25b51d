#include "geometry/virtual_detector.hpp"

#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/beam.hpp"
#include "geometry/curved_detector.hpp"
#include "geometry/fan.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector2d;
using Eigen::Vector3d;

PixelLookup lookup_between(const View& flat, const View& real, const Geometry& geometry) {
  const bool parallel = is_parallel(geometry.beam());
  Matrix3d rays;
  rays << flat.column_step, flat.row_step, flat.detector_middle - (parallel ? real.detector_middle : real.source);
  PixelLookup lookup{};
  Matrix3d matrix;
  if (const double radius = geometry.detector_radius(); radius > 0) {
    const CurvedDetector curved(real, radius);
    const Vector3d along = real.row_step.normalized();
    matrix << curved.across.transpose(), along.transpose(), curved.outward.transpose();
    matrix = matrix * rays / rays.col(2).norm();
    lookup.columns_per_radian = static_cast<float>(radius / curved.pitch);
    lookup.rows_per_radius = static_cast<float>(radius / real.row_step.norm());
    lookup.eccentricity =
        std::abs(curved.distance / radius - 1) < 1e-9 ? 0 : static_cast<float>(curved.distance / radius - 1);
    lookup.offset = {static_cast<float>(-curved.middle_arc / curved.pitch),
                     static_cast<float>(-along.dot(curved.middle_ray) / real.row_step.norm())};
  } else {
    matrix << real.column_step, real.row_step, parallel ? real.source : real.detector_middle - real.source;
    matrix = matrix.inverse() * rays;
    if (parallel) matrix.row(2) << 0, 0, 1;
    matrix /= matrix.row(2).norm();
  }
  Eigen::Map<Eigen::Matrix<float, 3, 3, Eigen::RowMajor>>(&lookup.matrix[0][0]) = matrix.cast<float>();
  return lookup;
}

Vector3d direction_to_middle(const View& view, const Geometry& geometry) {
  return is_parallel(geometry.beam()) ? view.source : CurvedDetector(view, geometry.detector_radius()).ray(0, 0);
}

/// Returns the angle in radians by which the virtual detector leans back. It stays upright unless the beam is
/// steep, because FDK's kernels are then fastest.
double lean_for(const Geometry& real) {
  double sum = 0;
  for (const View& view : real.views()) sum += std::asin(direction_to_middle(view, real).normalized().z());
  const double mean = sum / static_cast<double>(real.views().size());
  return std::abs(mean) > radians(15) ? mean : 0;
}

/// Returns the virtual detector's plane in one view, as a view whose middle lies on the axis and whose steps are 1
/// mm.
View plane_of(const View& view, Beam beam, double level, double lean) {
  const bool parallel = is_parallel(beam);
  const double radius = view.source.head<2>().norm();
  const Vector3d inward = Vector3d(view.source.x(), view.source.y(), 0) / (parallel ? radius : -radius);
  const Vector3d up = Vector3d::UnitZ();
  return {view.source, (level + (parallel ? 0 : radius * std::tan(lean))) * up, inward.cross(up),
          std::cos(lean) * up - std::sin(lean) * inward};
}

/// The real detector of one view, as it appears in the virtual plane. All lengths are mm in that plane.
class DetectorImage {
 public:
  DetectorImage(const View& plane, const View& view, const Geometry& real)
      : half_(Vector2d(real.columns(), real.rows()) / 2) {
    const Vector3d ray = direction_to_middle(view, real);
    const Vector3d start = (is_parallel(real.beam()) ? view.detector_middle : view.source) - plane.detector_middle;
    const Vector3d normal = plane.column_step.cross(plane.row_step);
    const Vector3d hit = start - ray * normal.dot(start) / normal.dot(ray);
    middle_ = {hit.dot(plane.column_step), hit.dot(plane.row_step)};
    View centered = plane;
    centered.detector_middle += hit;
    lookup_ = lookup_between(centered, view, real);
    // The pitch is measured over about a hundredth of the detector, which is far above float32's rounding.
    const double shrink = is_parallel(real.beam()) ? 1 : (hit - start).norm() / ray.norm();
    for (const int axis : {0, 1}) {
      const Vector2d move = 0.01 * half_.norm() * shrink * view.column_step.norm() * Vector2d::Unit(axis);
      pitch_[axis] = 2 * move.norm() / (pixel_at(move) - pixel_at(-move)).norm();
    }
  }

  const Vector2d& pitch() const { return pitch_; }

  /// Returns the part of the line through the middle, along one of the plane's axes, that lies on the real
  /// detector.
  Interval chord(int axis) const {
    const auto reach = [&](double sign) {
      double inside = 0;
      double outside = 3 * half_.norm() * pitch_[axis];
      for (int i = 0; i < 26; ++i) {
        const double tried = (inside + outside) / 2;
        const bool is_on_detector =
            (pixel_at(sign * tried * Vector2d::Unit(axis)).cwiseAbs() - half_).maxCoeff() <= 0;
        (is_on_detector ? inside : outside) = tried;
      }
      return middle_[axis] + sign * inside;
    };
    return {reach(-1), reach(1)};
  }

  /// Returns how far the ends of a column can lie beside the place where it crosses the line through the middle.
  double slant() const {
    const Vector2d per_mm = (pixel_at({0, pitch_.y()}) - pixel_at({0, -pitch_.y()})) / (2 * pitch_.y());
    const Interval height = chord(1);
    return per_mm.cwiseAbs().minCoeff() * (height.high - height.low) / 2 * pitch_.x();
  }

 private:
  Vector2d pixel_at(const Vector2d& from_middle) const {
    const PixelLookup::Pixel pixel =
        lookup_.locate(static_cast<float>(from_middle.x()), static_cast<float>(from_middle.y()));
    return {pixel.column, pixel.row};
  }

  Vector2d half_;
  Vector2d middle_;
  Vector2d pitch_;
  PixelLookup lookup_{};
};

/// An offset detector weights its rays by their distance from its short edge, so all rows must reach that edge.
void pull_in_short_side(Interval& across, double slant) {
  constexpr double kOffsetRatio = 1.5;
  if (across.high > -kOffsetRatio * across.low) across.low += slant;
  if (-across.low > kOffsetRatio * across.high) across.high -= slant;
}

Geometry virtual_geometry(const Geometry& real, const std::vector<double>& levels,
                          const std::optional<SlopedRows>& sloped) {
  const double lean = sloped ? 0 : lean_for(real);
  std::vector<View> views;
  views.reserve(levels.size());
  Interval across{-HUGE_VAL, HUGE_VAL};
  Interval along = across;
  Vector2d pitch = Vector2d::Constant(HUGE_VAL);
  double slant = 0;
  for (const View& view : real.views()) {
    views.push_back(plane_of(view, real.beam(), levels[views.size()], lean));
    const DetectorImage image(views.back(), view, real);
    across.keep_within(image.chord(0));
    along.keep_within(image.chord(1));
    pitch = pitch.cwiseMin(image.pitch());
    slant = std::max(slant, image.slant());
  }
  pull_in_short_side(across, slant);
  const double slope = sloped ? sloped->slope : 0;
  if (sloped) {
    along = {sloped->heights.low - std::max(slope * across.low, slope * across.high),
             sloped->heights.high - std::min(slope * across.low, slope * across.high)};
  }
  // The tolerance keeps a rounding error from dropping a pixel.
  const Eigen::Array2d counts = (Vector2d(across.size(), along.size()).array() / pitch.array() + 0.05).floor();
  if (!(counts >= 1).all()) {
    throw InputError(
        with_option_names("the detector moves so far between the views that they have no part of it in common; "
                          "check the geometry, or "
                          "reconstruct the scan with iterate"));
  }
  for (View& view : views) {
    view.column_step += slope * view.row_step;
    view.detector_middle += across.middle() * view.column_step + along.middle() * view.row_step;
    view.column_step *= pitch.x();
    view.row_step *= pitch.y();
  }
  const Eigen::Array<Index, 2, 1> pixels = counts.min(1e9).cast<Index>();
  return {pixels.y(), pixels.x(), std::move(views), real.beam()};
}

}  // namespace

VirtualDetector::VirtualDetector(const Geometry& real, const std::vector<double>& levels,
                                 const std::optional<SlopedRows>& sloped)
    : geometry(virtual_geometry(real, levels, sloped)), lookups(levels.size()) {
  for (std::size_t i = 0; i < lookups.size(); ++i)
    lookups[i] = lookup_between(geometry.views()[i], real.views()[i], real);
}

}  // namespace ctrecon
