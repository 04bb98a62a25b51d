// Binds the phantoms and their simulated scans.

#include <nanobind/stl/string.h>

#include "bindings.hpp"
#include "options/exposure.hpp"

namespace ctrecon::python {
namespace {

nb::list as_values(const Phantom& phantom) {
  const auto xyz = [](const Eigen::Vector3d& vector) { return nb::make_tuple(vector.x(), vector.y(), vector.z()); };
  nb::list ellipsoids;
  for (const Ellipsoid& ellipsoid : phantom.ellipsoids) {
    nb::dict fields;
    fields["center"] = xyz(ellipsoid.center);
    fields["semi_axes"] = xyz(ellipsoid.semi_axes);
    fields["attenuation"] = ellipsoid.attenuation;
    fields["rotation"] = xyz(ellipsoid.rotation);
    ellipsoids.append(fields);
  }
  return ellipsoids;
}

SimulateOptions simulate_options(Keywords& keywords) {
  SimulationOptions counting;
  nb::handle on_progress = nb::none();
  keywords.take(options_of(counting)).take("on_progress", on_progress).refuse_others();
  return {exposure_of(counting), progress_callback(on_progress), log_notice};
}

nb::object simulated_line_integrals(const Phantom& phantom, nb::handle given_geometry, const nb::dict& given) {
  const Geometry geometry = geometry_of(given_geometry);
  Keywords keywords(given);
  const SimulateOptions options = simulate_options(keywords);
  return to_numpy(without_gil([&] { return simulate(phantom, geometry, options); }));
}

nb::tuple simulated_counts(const Phantom& phantom, nb::handle given_geometry, const nb::dict& given) {
  const Geometry geometry = geometry_of(given_geometry);
  Keywords keywords(given);
  const SimulateOptions options = simulate_options(keywords);
  SimulatedCounts counts = without_gil([&] { return simulate_counts(phantom, geometry, options); });
  return nb::make_tuple(to_numpy(std::move(counts.frames)), to_numpy(std::move(counts.flats)),
                        to_numpy(std::move(counts.darks)));
}

void simulate_into_file(const Phantom& phantom, nb::handle given_geometry, nb::handle path, const nb::dict& given) {
  const Geometry geometry = geometry_of(given_geometry);
  Keywords keywords(given);
  const Output output = any_output(path, keywords);
  const SimulateOptions options = simulate_options(keywords);
  run_without_gil([&] {
    // A file with the numbers of a circle takes more options than one with vectors does.
    std::optional<OrbitFit> fit;
    try {
      fit = fit_orbit(geometry);
    } catch (const InputError&) {
      // The scan has no axis, so it is no circle.
    }
    if (fit && fit->is_exact) return simulate_to_file(phantom, fit->orbit, output, options);
    simulate_to_file(phantom, geometry, output, options);
  });
}

nb::object phantom_as_volume(const Phantom& phantom, nb::handle given_grid) {
  const Grid grid = grid_of(given_grid);
  const ProgressCallback on_progress = progress_callback();
  return to_numpy(without_gil([&] { return voxelize(phantom, grid, on_progress); }));
}

}  // namespace

void bind_simulation(nb::module_& module) {
  nb::class_<Phantom>(module, "Phantom").def("ellipsoids", as_values);
  module.def("read_phantom", [](nb::handle path) { return read_phantom(path_of("phantom", path)); });
  module.def("parse_phantom", [](const std::string& text) { return parse_phantom(text); });
  module.def(
      "head_phantom", [](nb::handle geometry) { return head_phantom(geometry_of(geometry)); }, nb::arg().none());
  module.def("simulate", simulated_line_integrals);
  module.def("simulate_counts", simulated_counts);
  module.def("simulate_to_file", simulate_into_file);
  module.def("voxelize", phantom_as_volume);
}

}  // namespace ctrecon::python
