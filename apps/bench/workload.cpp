#include "workload.hpp"

#include <Eigen/Geometry>

#include "base/box.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "reference/noise.hpp"

namespace ctrecon::bench {
namespace {

Workload ideal(const std::string& name, Index side, Index views) {
  const auto length = static_cast<double>(side);
  const CircularOrbit orbit{.source_to_axis = 2 * length,
                            .source_to_detector = 4 * length,
                            .rows = side,
                            .columns = side,
                            .pixel_width = 2,
                            .pixel_height = 2,
                            .angles = even_angles(views)};
  return {name, orbit, Geometry(orbit), Grid(GridSize::Constant(side), Eigen::Vector3d::Ones())};
}

/// Returns a circle without the symmetries that a real scan lacks. The defaults give workload R.
Workload realistic(const std::string& name = "R", Index side = 1024, Index views = 1441) {
  Workload workload = ideal(name, side, views);
  CircularOrbit& orbit = *workload.orbit;
  orbit.angles = even_angles(views, 360, 5.85);
  orbit.center_column = middle_of(side) + 7.3;
  orbit.center_row = middle_of(side) - 4.6;
  orbit.roll = 0.3;
  workload.geometry = Geometry(orbit);
  return workload;
}

/// Returns workload V. In each view, the source and the detector move by up to 2 pixels along each axis, and turn
/// by up to 0.2 degrees.
Workload shaken() {
  Workload workload = ideal("V", 1024, 1440);
  std::vector<View> views = workload.geometry.views();
  Index draws = 0;
  const auto draw = [&] { return 2.0 * reference::noise(0, 0, draws++) - 2; };  // -1 to 1
  const auto vector = [&] { return Eigen::Vector3d{draw(), draw(), draw()}; };
  const double reach = 2 * workload.orbit->pixel_width;
  for (View& view : views) {
    const Eigen::AngleAxisd along_orbit(radians(0.2 * draw()), Eigen::Vector3d::UnitZ());
    const Eigen::Vector3d axis = vector().normalized();
    const Eigen::AngleAxisd turn(radians(0.2 * draw()), axis);
    view = {along_orbit * view.source + reach * vector(), view.detector_middle + reach * vector(),
            turn * view.column_step, turn * view.row_step};
  }
  return {"V", std::nullopt, Geometry(1024, 1024, views), workload.grid};
}

/// Returns workload H: five turns of a helix that rises by the detector's height on the axis in each, into a volume
/// of four such heights.
Workload helical() {
  Workload workload = ideal("H", 1024, 1440);
  CircularOrbit& orbit = workload.orbit.value();
  orbit.angles = even_angles(Index{5} * 1440, 5 * 360);
  orbit.feed = 1024;
  return {"H", orbit, Geometry(orbit), Grid({1024, 1024, 4096}, Eigen::Vector3d::Ones())};
}

/// Returns workload P, which is R as a laminography with its axis tilted by 30 degrees.
Workload plate() {
  const Workload workload = realistic();
  CircularOrbit orbit = workload.orbit.value();
  orbit.axis_tilt = 30;
  return {"P", orbit, Geometry(orbit), workload.grid};
}

/// Returns workload T, which is R into a grid that is turned about all three axes.
Workload turned_grid() {
  const Workload workload = realistic();
  return {"T", workload.orbit, workload.geometry,
          Grid(workload.grid.size(), workload.grid.voxel_size(), {0, 0, 0}, {20, -35, 50})};
}

}  // namespace

double Workload::updates() const {
  const double views =
      is_helix() ? 360 / std::abs(orbit->angles[1] - orbit->angles[0]) : static_cast<double>(geometry.shape()[0]);
  return static_cast<double>(grid.size().prod()) * views;
}

Workload workload_named(const std::string& name) {
  if (name == "XS") return ideal(name, 128, 180);
  if (name == "S") return ideal(name, 256, 360);
  if (name == "L") return ideal(name, 1024, 1440);
  if (name == "XL") return ideal(name, 2048, 2000);
  if (name == "R") return realistic();
  if (name == "LAB") return realistic(name, 2000, 3142);
  if (name == "V") return shaken();
  if (name == "H") return helical();
  if (name == "P") return plate();
  if (name == "T") return turned_grid();
  throw InputError("there is no workload '" + name + "'; choose XS, S, L, XL, R, LAB, V, H, P or T");
}

}  // namespace ctrecon::bench
