#include "geometry/fan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "ctrecon/errors.hpp"

namespace ctrecon {

SourceFrame::SourceFrame(const View& view) : radius(view.source.head<2>().norm()) {
  if (!(radius > 0)) throw InputError("a source lies on the rotation axis, z; check the scan's vectors");
  const Eigen::Vector2d inward = -view.source.head<2>() / radius;
  const auto turned = [&](const Eigen::Vector3d& v) {
    return Eigen::Vector3d(v.x() * inward.x() + v.y() * inward.y(), v.x() * inward.y() - v.y() * inward.x(), v.z());
  };
  middle_ray = turned(view.detector_middle - view.source);
  column_step = turned(view.column_step);
  row_step = turned(view.row_step);
}

double SourceFrame::fan_tangent(double column, double row) const {
  const Eigen::Vector3d ray = middle_ray + column * column_step + row * row_step;
  if (!(ray.x() > 0)) throw InputError("some rays point away from the rotation axis, z; check the scan's vectors");
  return ray.y() / ray.x();
}

Fan::Fan(const Geometry& geometry) {
  struct Side {
    double middle = std::numeric_limits<double>::infinity();
    double corner = middle;
    double radius = middle;
  };
  const double half_width = static_cast<double>(geometry.columns()) / 2;
  const double half_height = static_cast<double>(geometry.rows() - 1) / 2;
  const SourceFrame first(geometry.views().front());
  const double column_sign = first.fan_tangent(0.5, 0) > first.fan_tangent(-0.5, 0) ? 1 : -1;

  const auto side_toward = [&](double direction) {
    Side side;
    for (const View& view : geometry.views()) {
      const SourceFrame frame(view);
      const auto reach = [&](double row) {
        return direction * column_sign * frame.fan_tangent(direction * half_width, row);
      };
      side.middle = std::min(side.middle, reach(0));
      side.corner = std::min({side.corner, reach(-half_height), reach(half_height)});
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
  field_of_view_radius = wide_side.radius;
  if (!(overlap > 0)) {
    throw InputError(
        "the rotation axis does not cross every detector row in every view, so the middle of the object is never "
        "seen; check --center-column (in pixels from column 0) and --roll");
  }
}

}  // namespace ctrecon
