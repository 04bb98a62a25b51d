#include "ctrecon/geometry.hpp"

#include <fmt/core.h>

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>

#include "base/box.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/beam.hpp"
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

  const double roll = radians(orbit.roll);
  const Eigen::Vector3d up = Eigen::Vector3d::UnitZ();
  std::vector<View> views;
  views.reserve(orbit.angles.size());
  for (const double angle : orbit.angles) {
    require_finite(angle, "an angle", "`angle_step` or `arc`");
    const Eigen::Vector3d across(std::cos(radians(angle)), std::sin(radians(angle)), 0);
    const Eigen::Vector3d beam(-across.y(), across.x(), 0);
    const Eigen::Vector3d column_step = orbit.pixel_width * (std::cos(roll) * across + std::sin(roll) * up);
    const Eigen::Vector3d row_step = orbit.pixel_height * (std::cos(roll) * up - std::sin(roll) * across);
    const Eigen::Vector3d center = (parallel ? 0 : orbit.source_to_detector - orbit.source_to_axis) * beam;
    views.push_back({(parallel ? 1 : -orbit.source_to_axis) * beam,
                     center + columns_to_middle * column_step + rows_to_middle * row_step, column_step, row_step});
  }
  return views;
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

}  // namespace

std::vector<double> even_angles(Index views, double arc, double start) {
  check_shape({views, 1, 1}, "the list of angles");
  std::vector<double> angles(views);
  for (Index i = 0; i < views; ++i) angles[i] = start + arc * static_cast<double>(i) / static_cast<double>(views);
  return angles;
}

Geometry::Geometry(const CircularOrbit& orbit) : Geometry(orbit.rows, orbit.columns, views_of(orbit), orbit.beam) {}

Geometry::Geometry(Index rows, Index columns, std::vector<View> views, Beam beam)
    : rows_(rows), columns_(columns), views_(std::move(views)), beam_(beam) {
  check_shape(shape(), "the scan (views x rows x columns)");
  for (std::size_t i = 0; i < views_.size(); ++i) check_view(views_[i], beam_, i);
}

Geometry Geometry::helical(const CircularOrbit& orbit, double feed) {
  require_finite(feed, "the helix's feed", "`feed`");
  std::vector<View> views = Geometry(orbit).views_;
  const auto [least, greatest] = std::ranges::minmax(orbit.angles);
  for (std::size_t i = 0; i < views.size(); ++i) {
    const double height = feed * (orbit.angles[i] - (least + greatest) / 2) / 360;
    if (!is_parallel(orbit.beam)) views[i].source.z() += height;
    views[i].detector_middle.z() += height;
  }
  return {orbit.rows, orbit.columns, std::move(views), orbit.beam};
}

Geometry Geometry::tilted_axis(const CircularOrbit& orbit, double tilt) {
  require_finite(tilt, "the axis's tilt", "`tilt`");
  std::vector<View> views = Geometry(orbit).views_;
  for (std::size_t i = 0; i < views.size(); ++i) {
    const double angle = radians(orbit.angles[i]);
    const Eigen::AngleAxisd turn(radians(tilt), Eigen::Vector3d(std::cos(angle), std::sin(angle), 0));
    const View& view = views[i];
    views[i] = {turn * view.source, turn * view.detector_middle, turn * view.column_step, turn * view.row_step};
  }
  return {orbit.rows, orbit.columns, std::move(views), orbit.beam};
}

}  // namespace ctrecon
