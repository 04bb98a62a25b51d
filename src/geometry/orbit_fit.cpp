#include "ctrecon/orbit_fit.hpp"

#include <algorithm>
#include <cmath>

#include "base/box.hpp"
#include "base/if_readable.hpp"
#include "base/units.hpp"
#include "geometry/axis_column.hpp"
#include "geometry/beam.hpp"
#include "geometry/coverage.hpp"
#include "geometry/trajectory.hpp"

namespace ctrecon {
namespace {

// Rounding removes the errors of the fit, so that a distance of 300 mm or a roll of 0 comes back as it was given.

double to_ten_decimals(double number) { return std::round(number * 1e10) / 1e10 + 0.0; }

double to_twelve_digits(double length) {
  if (!std::isnormal(length)) return length;
  const double scale = std::pow(10.0, 11 - std::floor(std::log10(std::abs(length))));
  return std::round(length * scale) / scale;
}

std::vector<double> unwrapped_degrees(const std::vector<double>& in_radians) {
  std::vector<double> angles;
  for (const double angle : in_radians) {
    // The small offsets settle exact half turns in favor of +180 degrees.
    const double near = (angles.empty() ? 0 : angles.back()) + 1e-6;
    angles.push_back(to_ten_decimals(degrees(angle) + 360 * std::round((near - degrees(angle)) / 360)));
  }
  return angles;
}

bool place_the_same_pixels(const Geometry& one, const Geometry& other) {
  const auto side = static_cast<double>(std::max(one.rows(), one.columns()));
  const auto agree = [&](const View& a, const View& b) {
    const double tolerance = 1e-6 * a.column_step.norm();
    const double source_error = is_parallel(one.beam())
                                    ? (a.source.normalized() - b.source).norm() * side * a.column_step.norm()
                                    : (a.source - b.source).norm();
    return source_error + (a.detector_middle - b.detector_middle).norm() +
               side * ((a.column_step - b.column_step).norm() + (a.row_step - b.row_step).norm()) <
           tolerance;
  };
  return std::abs(one.detector_radius() - other.detector_radius()) <= 1e-9 * one.detector_radius() &&
         std::ranges::equal(one.views(), other.views(), agree);
}

}  // namespace

OrbitFit fit_orbit(const Geometry& geometry) {
  const Geometry upright = moved(geometry, ScanAxis(geometry).to_axis_frame());
  const double center_column = axis_column(geometry);
  const double center_row = axis_row(geometry);
  CircularOrbit orbit{
      .rows = geometry.rows(),
      .columns = geometry.columns(),
      .center_column = to_ten_decimals(center_column),
      .center_row = to_ten_decimals(center_row),
      .angles = unwrapped_degrees(angles_of(upright)),
      .beam = geometry.beam(),
      .detector_shape = geometry.detector_radius() > 0 ? DetectorShape::cylinder : DetectorShape::flat};
  for (const View& view : upright.views()) {
    orbit.pixel_width += view.column_step.norm();
    orbit.pixel_height += view.row_step.norm();
    orbit.roll += degrees(std::atan2(view.column_step.normalized().z(), view.row_step.normalized().z()));
    if (is_parallel(geometry.beam())) continue;
    const Eigen::Vector3d central_ray = view.detector_middle - view.source +
                                        (center_column - middle_of(geometry.columns())) * view.column_step +
                                        (center_row - middle_of(geometry.rows())) * view.row_step;
    orbit.source_to_detector += central_ray.norm();
    orbit.source_to_axis += view.source.head<2>().norm() * central_ray.norm() / central_ray.head<2>().norm();
  }
  const auto views = static_cast<double>(geometry.views().size());
  for (double* sum : {&orbit.source_to_axis, &orbit.source_to_detector, &orbit.pixel_width, &orbit.pixel_height})
    *sum = to_twelve_digits(*sum / views);
  orbit.roll = to_ten_decimals(orbit.roll / views);
  const bool is_exact = if_readable([&] { return place_the_same_pixels(geometry, Geometry(orbit)); }) == true;
  return {std::move(orbit), is_exact};
}

}  // namespace ctrecon
