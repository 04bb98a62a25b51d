#include "geometry/fan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/box.hpp"
#include "ctrecon/errors.hpp"
#include "geometry/beam.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// Returns the unit direction of a parallel beam's rays in the x-y plane.
Eigen::Vector2d horizontal_direction(const View& view) {
  if (!(view.source.head<2>().norm() > 1e-9 * view.source.norm())) {
    throw InputError("some rays run along the rotation axis; check the scan's vectors");
  }
  return view.source.head<2>().normalized();
}

}  // namespace

SourceFrame::SourceFrame(const View& view, Beam beam) {
  const bool parallel = is_parallel(beam);
  radius = parallel ? 1e12 * view.column_step.norm() : view.source.head<2>().norm();
  if (!(radius > 0)) throw InputError("a source lies on the rotation axis; check the scan's vectors");
  const Eigen::Vector2d inward =
      parallel ? horizontal_direction(view) : Eigen::Vector2d(-view.source.head<2>() / radius);
  const auto in_frame = [&](const Eigen::Vector3d& v) {
    return Eigen::Vector3d(v.x() * inward.x() + v.y() * inward.y(), v.x() * inward.y() - v.y() * inward.x(), v.z());
  };
  source_height = parallel ? -radius * view.source.z() / view.source.head<2>().norm() : view.source.z();
  middle_ray = parallel ? in_frame(view.detector_middle) + Eigen::Vector3d(radius, 0, -source_height)
                        : in_frame(view.detector_middle - view.source);
  column_step = in_frame(view.column_step);
  row_step = in_frame(view.row_step);
}

double SourceFrame::fan_tangent(double column, double row) const {
  const Eigen::Vector3d ray = middle_ray + column * column_step + row * row_step;
  if (!(ray.x() > 0)) {
    throw InputError(
        "some rays point away from the rotation axis, as they do if the beam runs nearly along it; check the "
        "scan's geometry, or reconstruct with 'ctrecon iterate' and give the volume's size and voxel size");
  }
  return ray.y() / ray.x();
}

ImageOnAxis::ImageOnAxis(const View& view, Beam beam) {
  double scale = 1;
  if (is_parallel(beam)) {
    const Eigen::Vector2d along = horizontal_direction(view);
    middle_z = view.detector_middle.z() -
               view.source.z() * along.dot(view.detector_middle.head<2>()) / view.source.head<2>().norm();
  } else {
    const SourceFrame frame(view, beam);
    scale = frame.radius / frame.middle_ray.x();
    middle_z = view.source.z() + scale * frame.middle_ray.z();
  }
  pixel_width = scale * view.column_step.norm();
  pixel_height = scale * view.row_step.norm();
}

double helix_travel(const Geometry& geometry) {
  const auto height = [&](const View& view) {
    return (is_parallel(geometry.beam()) ? view.detector_middle : view.source).z();
  };
  const auto [lowest, highest] = std::ranges::minmax_element(geometry.views(), {}, height);
  const double travel = height(*highest) - height(*lowest);
  // A vibrating source moves by a few pixels. A helix moves by a good part of the height that the detector covers
  // on the axis.
  const View& first = geometry.views().front();
  const double pixel_height = ImageOnAxis(first, geometry.beam()).pixel_height;
  const double image_height = static_cast<double>(geometry.rows()) * pixel_height;
  const std::vector<View>& views = geometry.views();
  double path = 0;
  for (std::size_t i = 1; i < views.size(); ++i) path += std::abs(height(views[i]) - height(views[i - 1]));
  const bool goes_up_and_down = path > 1.1 * travel;
  // A parallel beam has no source, so a detector that is shifted in each view looks like a helix. Such shifts go
  // both up and down, and leave some slices that all views see.
  if (is_parallel(geometry.beam()) && travel < image_height && goes_up_and_down) return 0;
  double vibration = std::min(8 * first.row_step.norm(), std::max(8 * pixel_height, image_height / 2));
  // With few rows, a steady rise of a few pixels is a whole helix or stack.
  if (!goes_up_and_down) vibration = std::min(vibration, std::max(image_height / 4, 1.5 * pixel_height));
  return travel > std::max(vibration, image_height / 10) ? travel : 0;
}

Fan::Fan(const Geometry& geometry) {
  struct Side {
    double middle = std::numeric_limits<double>::infinity();
    double corner = middle;
    double radius = middle;
  };
  const double half_width = static_cast<double>(geometry.columns()) / 2;
  const double half_height = middle_of(geometry.rows());
  const SourceFrame first(geometry.views().front(), geometry.beam());
  const double column_sign = first.fan_tangent(0.5, 0) > first.fan_tangent(-0.5, 0) ? 1 : -1;

  const auto side_toward = [&](double direction) {
    Side side;
    for (const View& view : geometry.views()) {
      const SourceFrame frame(view, geometry.beam());
      const auto reach = [&](double row) {
        return direction * column_sign * frame.fan_tangent(direction * half_width, row);
      };
      side.middle = std::min(side.middle, reach(0));
      for (const double row : {-half_height, half_height}) {
        // In a steep laminography, the far rows look away from the axis. Their rays meet no voxel.
        const Eigen::Vector3d ray =
            frame.middle_ray + direction * half_width * frame.column_step + row * frame.row_step;
        if (ray.x() > 0) side.corner = std::min(side.corner, reach(row));
      }
      side.radius = std::min(side.radius, frame.radius * std::sin(std::atan(reach(0))));
    }
    return side;
  };
  const Side before = side_toward(-1);
  const Side after = side_toward(1);

  wide_at_last_column = after.middle >= before.middle;
  const Side& wide_side = wide_at_last_column ? after : before;
  const Side& narrow_side = wide_at_last_column ? before : after;
  wide = wide_side.middle;
  narrow = narrow_side.middle;
  overlap = narrow_side.corner;
  pixel = std::abs(first.fan_tangent(0.5, 0) - first.fan_tangent(-0.5, 0));
  wide_sign = wide_at_last_column ? column_sign : -column_sign;
  wide_radius = wide_side.radius;
  narrow_radius = narrow_side.radius;
  if (!(overlap > 0)) {
    throw InputError(
        with_option_names("the rotation axis does not cross every detector row in every view, so the middle of the "
                          "object is never seen; check `center_column` (in pixels from column 0) and `roll`"));
  }
}

}  // namespace ctrecon
