#include "scan/distance_checks.hpp"

#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>

#include "base/units.hpp"
#include "geometry/beam.hpp"
#include "geometry/trajectory.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// Returns whether the detector lies between the source and the axis. A virtual detector lies on the axis itself,
/// or a little before it if the geometry was fitted. The view must be in the axis's frame.
bool has_detector_before_axis(const View& view) {
  return (view.detector_middle - view.source).head<2>().norm() < 0.98 * view.source.head<2>().norm();
}

}  // namespace

std::optional<std::string> doubt_about_distances(const Geometry& in_world) {
  // A parallel beam has no distances, and its pixels may have any size.
  if (is_parallel(in_world.beam())) return std::nullopt;
  const Geometry geometry = moved(in_world, ScanAxis(in_world).to_axis_frame());
  const View& view = geometry.views().front();
  const double to_axis = view.source.head<2>().norm();
  const double to_detector =
      std::abs(view.column_step.cross(view.row_step).normalized().dot(view.detector_middle - view.source));
  const double pixel = view.column_step.norm();
  const double width = pixel * static_cast<double>(geometry.columns());

  if (const double fan = 2 * degrees(std::atan2(width / 2, to_detector)); fan > 120) {
    return format_message(
        "a detector {:.4g} mm wide at {:.4g} mm from the source makes a fan of {:.0f} degrees, which no scanner "
        "has; all lengths are mm, not metres or micrometres, so check `source_to_axis`, `source_to_detector` and "
        "`pixel_width`",
        width, to_detector, fan);
  }
  if (std::ranges::all_of(geometry.views(), has_detector_before_axis)) {
    return format_message(
        "the detector is {:.4g} mm from the source, which is nearer than the rotation axis at {:.4g} mm; check "
        "whether `source_to_axis` and `source_to_detector` are swapped; both count from the source",
        to_detector, to_axis);
  }
  // A virtual detector has the size of the object's image, so in nano-CT it may be both tiny and near the source.
  if (to_detector < 1.2 * to_axis) return std::nullopt;
  // Only a detector behind a microscope's lens has pixels below half a micrometre, and it stands close to the
  // object.
  const bool all_in_metres = to_detector < 3 && pixel < 0.005;
  const bool pixel_in_metres = to_detector > 150 && pixel < 0.0005;
  if (!all_in_metres && !pixel_in_metres) return std::nullopt;
  return format_message(
      "the detector has pixels of {:.4g} mm and is {:.4g} mm from the source, which looks like metres; all lengths "
      "are mm, so check `source_to_axis`, `source_to_detector` and `pixel_width`",
      pixel, to_detector);
}

}  // namespace ctrecon
