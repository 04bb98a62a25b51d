#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"

namespace ctrecon::python {
namespace {

/// Three numbers in array order: z, y, x.
template <class Number>
using Triple = std::array<Number, 3>;

template <class Number>
Eigen::Matrix<Number, 3, 1> to_xyz(const Triple<Number>& zyx) {
  return {zyx[2], zyx[1], zyx[0]};
}

Triple<double> to_zyx(const Eigen::Vector3d& xyz) { return {xyz.z(), xyz.y(), xyz.x()}; }

void expect_instance(nb::handle value, const char* class_name) {
  if (nb::isinstance(value, package_class(class_name))) return;
  const std::string message = std::string("expected a ctrecon.") + class_name + ", but got a " +
                              nb::str(value.type().attr("__name__")).c_str() + "; check the order of the arguments";
  throw nb::type_error(message.c_str());
}

CircularOrbit orbit_of(const nb::dict& given) {
  CircularOrbit orbit;
  std::optional<double> pixel_height;
  Keywords(given)
      .take("source_to_axis", orbit.source_to_axis)
      .take("source_to_detector", orbit.source_to_detector)
      .take("rows", orbit.rows)
      .take("columns", orbit.columns)
      .take("pixel_width", orbit.pixel_width)
      .take("pixel_height", pixel_height)
      .take("center_column", orbit.center_column)
      .take("center_row", orbit.center_row)
      .take("roll", orbit.roll)
      .take("angles", orbit.angles)
      .take("beam", orbit.beam)
      .take("detector_yaw", orbit.detector_yaw)
      .take("detector_tilt", orbit.detector_tilt)
      .take("detector_shape", orbit.detector_shape)
      .take("axis_tilt", orbit.axis_tilt)
      .take("feed", orbit.feed)
      .take("level_angle", orbit.level_angle)
      .refuse_others();
  orbit.pixel_height = pixel_height.value_or(orbit.pixel_width);
  return orbit;
}

VolumeOptions volume_options(const nb::dict& given) {
  VolumeOptions options;
  Keywords(given).take(options_of(options)).refuse_others();
  return options;
}

nb::object default_grid(nb::handle geometry, const nb::dict& given) {
  return to_python(volume_options(given).grid_for(geometry_of(geometry)));
}

nb::object object_grid(const BoundScan& bound, const nb::dict& given) {
  const GridOptions options = volume_options(given).grid;
  const ProgressCallback on_progress = progress_callback();
  return to_python(without_gil([&] { return grid_around_object(bound.scan, options, log_notice, on_progress); }));
}

nb::tuple angles_and_distances(nb::handle geometry) {
  const CircularOrbit orbit = fit_orbit(geometry_of(geometry)).orbit;
  return nb::make_tuple(orbit.angles, orbit.source_to_axis, orbit.source_to_detector);
}

/// Returns a detector of one pixel of 1 mm, which lies at the origin of RTK's detector coordinates.
nb::object rtk_geometry(nb::handle given_path) {
  const ScanOptions options{.pixel_width = 1, .pixel_height = 1, .on_notice = log_notice};
  const std::filesystem::path path = path_of("geometry", given_path);
  return to_python(without_gil([&] { return read_geometry(path, 1, 1, options); }));
}

}  // namespace

Geometry geometry_of(nb::handle given) {
  expect_instance(given, "Geometry");
  const nb::object geometry = given.attr("_in_3d")();
  const auto vectors =
      nb::cast<nb::ndarray<const double, nb::shape<-1, 12>, nb::c_contig>>(geometry.attr("vectors"));
  std::vector<View> views;
  for (const double* row = vectors.data(); row != vectors.data() + vectors.size(); row += 12)
    views.push_back(
        {Eigen::Vector3d(row), Eigen::Vector3d(row + 3), Eigen::Vector3d(row + 6), Eigen::Vector3d(row + 9)});
  Index rows = 0;
  Index columns = 0;
  Beam beam{};
  double radius = 0;
  read("rows", geometry.attr("rows"), rows);
  read("columns", geometry.attr("columns"), columns);
  read("beam", geometry.attr("beam"), beam);
  read("detector_radius", geometry.attr("detector_radius"), radius);
  return {rows, columns, std::move(views), beam, radius};
}

Grid grid_of(nb::handle given) {
  expect_instance(given, "Grid");
  const nb::object grid = given.attr("_in_3d")();
  return {to_xyz(nb::cast<Shape>(grid.attr("shape"))), to_xyz(nb::cast<Triple<double>>(grid.attr("voxel_size"))),
          to_xyz(nb::cast<Triple<double>>(grid.attr("center"))),
          to_xyz(nb::cast<Triple<double>>(grid.attr("rotation")))};
}

nb::object to_python(const Geometry& geometry) {
  std::vector<std::vector<double>> vectors;
  for (const View& view : geometry.views()) {
    std::vector<double>& row = vectors.emplace_back();
    for (const Eigen::Vector3d& vector : {view.source, view.detector_middle, view.column_step, view.row_step})
      row.insert(row.end(), vector.data(), vector.data() + 3);
  }
  return package_class("Geometry")(geometry.rows(), geometry.columns(), vectors, name_of(geometry.beam()),
                                   geometry.detector_radius());
}

nb::object to_python(const Grid& grid) {
  return package_class("Grid")(grid.shape(), to_zyx(grid.voxel_size()), to_zyx(grid.center()),
                               to_zyx(grid.rotation()));
}

void bind_geometry(nb::module_& module) {
  const auto may_be_none = nb::arg().none();
  module.def("even_angles", even_angles);
  module.def("check_geometry", [](nb::handle geometry) { geometry_of(geometry); });
  module.def("check_grid", [](nb::handle grid) { grid_of(grid); });
  module.def("circular", [](const nb::dict& orbit) { return to_python(Geometry(orbit_of(orbit))); });
  module.def("axes", [](nb::handle grid) {
    const Eigen::Matrix3d axes = grid_of(grid).axes();
    return std::array{to_zyx(axes.col(2)), to_zyx(axes.col(1)), to_zyx(axes.col(0))};
  });
  module.def("slices", [](nb::handle grid, const nb::slice& slices) {
    IndexRange range;
    read("the range", slices, range);
    return to_python(grid_of(grid).slices(range));
  });
  module.def("field_of_view", default_grid, may_be_none, nb::arg());
  module.def("grid_around_object", object_grid);
  module.def("angles_and_distances", angles_and_distances);
  module.def("doubt_about_angles", [](nb::handle geometry) { return doubt_about_angles(geometry_of(geometry)); });
  module.def("read_rtk_geometry", rtk_geometry);
}

}  // namespace ctrecon::python
