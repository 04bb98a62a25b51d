#include "ctrecon/geometry.hpp"

#include <fmt/core.h>

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>

#include "base/box.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/beam.hpp"
#include "geometry/curved_detector.hpp"
#include "geometry/orbits.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// In this check and the next, `option` names the option to correct, in the syntax of with_option_names().
void require_length(double value, const char* name, const char* option) {
  if (std::isfinite(value) && value > 0) return;
  throw InputError(
      fmt::format("the {} is {} mm, but must be positive; set it with {}", name, value, with_option_names(option)));
}

void require_finite(double value, const char* name, const char* option) {
  if (!std::isfinite(value))
    throw InputError(fmt::format("{} is {}; give a number with {}", name, value, with_option_names(option)));
}

std::vector<View> views_of(const CircularOrbit& orbit) {
  const bool parallel = is_parallel(orbit.beam);
  if (!parallel) {
    require_length(orbit.source_to_axis, "source-to-axis distance", "`source_to_axis`");
    require_length(orbit.source_to_detector, "source-to-detector distance", "`source_to_detector`");
  }
  require_length(orbit.pixel_width, "pixel width", "`pixel_width`");
  require_length(orbit.pixel_height, "pixel height", "`pixel_height`");
  const double middle_column = middle_of(orbit.columns);
  const double middle_row = middle_of(orbit.rows);
  const double columns_to_middle = middle_column - orbit.center_column.value_or(middle_column);
  const double rows_to_middle = middle_row - orbit.center_row.value_or(middle_row);
  require_finite(columns_to_middle, "the center column", "`center_column`");
  require_finite(rows_to_middle, "the center row", "`center_row`");
  require_finite(orbit.roll, "the roll", "`roll`");

  require_finite(orbit.detector_yaw, "the detector's yaw", "`detector_yaw`");
  require_finite(orbit.detector_tilt, "the detector's tilt", "`detector_tilt`");
  require_finite(orbit.axis_tilt, "the axis's tilt", "`axis_tilt`");
  require_finite(orbit.feed, "the helix's feed", "`feed`");
  for (const double angle : orbit.angles) require_finite(angle, "an angle", "`angle_step` or `arc`");

  // The view at angle 0 is set up first, and is then turned and raised to each angle.
  const auto turn = [](double angle, const Eigen::Vector3d& axis) {
    return Eigen::AngleAxisd(radians(angle), axis).toRotationMatrix();
  };
  const Eigen::Matrix3d climb = turn(orbit.axis_tilt, Eigen::Vector3d::UnitX());
  const Eigen::Matrix3d detector = climb * turn(orbit.detector_yaw, Eigen::Vector3d::UnitZ()) *
                                   turn(-orbit.detector_tilt, Eigen::Vector3d::UnitX());
  const double roll = radians(orbit.roll);
  const Eigen::Vector3d first_column_step = detector * Eigen::Vector3d(std::cos(roll), 0, std::sin(roll));
  const Eigen::Vector3d first_row_step = detector * Eigen::Vector3d(-std::sin(roll), 0, std::cos(roll));
  const double level_angle = orbit.angles.empty() ? 0 : level_angle_of(orbit);
  std::vector<View> views;
  views.reserve(orbit.angles.size());
  for (const double angle : orbit.angles) {
    const Eigen::Vector3d across(std::cos(radians(angle)), std::sin(radians(angle)), 0);
    const auto turned = [&](const Eigen::Vector3d& first) {
      return Eigen::Vector3d(first.x() * across.x() - first.y() * across.y(),
                             first.x() * across.y() + first.y() * across.x(), first.z());
    };
    const Eigen::Vector3d beam = turned(climb.col(1));
    const Eigen::Vector3d column_step = orbit.pixel_width * turned(first_column_step);
    const Eigen::Vector3d row_step = orbit.pixel_height * turned(first_row_step);
    const Eigen::Vector3d center = (parallel ? 0 : orbit.source_to_detector - orbit.source_to_axis) * beam;
    View& view = views.emplace_back(View{(parallel ? 1 : -orbit.source_to_axis) * beam,
                                         center + columns_to_middle * column_step + rows_to_middle * row_step,
                                         column_step, row_step});
    if (orbit.feed == 0) continue;
    const double height = orbit.feed * (angle - level_angle) / 360;
    if (!parallel) view.source.z() += height;
    view.detector_middle.z() += height;
  }
  return views;
}

double detector_radius_of(const CircularOrbit& orbit) {
  if (orbit.detector_shape == DetectorShape::flat) return 0;
  if (is_parallel(orbit.beam) || orbit.roll != 0 || orbit.detector_yaw != 0 || orbit.detector_tilt != 0) {
    throw InputError(with_option_names(
        "a cylindrical detector needs a cone beam, and takes no roll, yaw or tilt; set `roll`, `detector_yaw` and "
        "`detector_tilt` to 0, or check `detector_shape` and `beam`"));
  }
  return orbit.source_to_detector;
}

void check_view(const View& view, Beam beam, std::size_t index) {
  const Eigen::Vector3d ray = is_parallel(beam) ? view.source : view.detector_middle - view.source;
  const double spanned = std::abs(view.column_step.cross(view.row_step).dot(ray));
  // The comparison also fails if the steps or the ray hold a NaN or an infinity.
  if (!(spanned > 1e-9 * view.column_step.norm() * view.row_step.norm() * ray.norm()) ||
      !view.detector_middle.allFinite()) {
    throw InputError(fmt::format(
        "view {} describes no detector: its numbers must be finite, its column and row steps must span a plane, "
        "and the rays must cross that plane; check the geometry",
        index));
  }
}

void check_curvature(const Geometry& geometry) {
  constexpr double kWidestFanAngle = 75;
  const double radius = geometry.detector_radius();
  if (!(std::isfinite(radius) && radius > 0) || is_parallel(geometry.beam())) {
    throw InputError(fmt::format(
        "the detector's radius is {} mm, but must be 0 for a flat detector, or positive in a cone beam", radius));
  }
  for (const View& view : geometry.views()) {
    const CurvedDetector detector(view, radius);
    for (const double side : {-0.5, 0.5}) {
      const double column = side * static_cast<double>(geometry.columns());
      if (std::max(std::abs(detector.bend_at(column)), std::abs(detector.fan_angle(column))) <=
          radians(kWidestFanAngle))
        continue;
      throw InputError(format_message(
          "the cylindrical detector reaches more than {} degrees to one side; all lengths are mm, so check "
          "`pixel_width`, `source_to_detector` and `center_column`",
          kWidestFanAngle));
    }
  }
}

}  // namespace

std::vector<double> even_angles(Index views, double arc, double start) {
  check_shape({views, 1, 1}, "the list of angles");
  std::vector<double> angles(views);
  for (Index i = 0; i < views; ++i) angles[i] = start + arc * static_cast<double>(i) / static_cast<double>(views);
  return angles;
}

Geometry::Geometry(const CircularOrbit& orbit)
    : Geometry(orbit.rows, orbit.columns, views_of(orbit), orbit.beam, detector_radius_of(orbit)) {}

Geometry::Geometry(Index rows, Index columns, std::vector<View> views, Beam beam, double detector_radius)
    : rows_(rows), columns_(columns), views_(std::move(views)), beam_(beam), detector_radius_(detector_radius) {
  check_shape(shape(), "the scan (views x rows x columns)");
  for (std::size_t i = 0; i < views_.size(); ++i) check_view(views_[i], beam_, i);
  if (detector_radius != 0) check_curvature(*this);
}

Geometry Geometry::helical(const CircularOrbit& orbit, double feed) {
  CircularOrbit helix = orbit;
  helix.feed = feed;
  return Geometry(helix);
}

Geometry Geometry::tilted_axis(const CircularOrbit& orbit, double tilt) {
  CircularOrbit laminography = orbit;
  laminography.axis_tilt = tilt;
  return Geometry(laminography);
}

}  // namespace ctrecon
