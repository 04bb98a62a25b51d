#pragma once

#include <optional>

#include "arrays.hpp"
#include "keywords.hpp"

// What the parts of the private module ctrecon._core share. The package's Python files give it its public form.

namespace ctrecon::python {

void bind_geometry(nb::module_& module);
void bind_files(nb::module_& module);
void bind_operators(nb::module_& module);

// The package's Geometry and Grid are plain values, which are converted at each use.

Geometry geometry_of(nb::handle geometry);
Grid grid_of(nb::handle grid);
nb::object to_python(const Geometry& geometry);
nb::object to_python(const Grid& grid);

struct BoundScan {
  std::optional<InputArray> line_integrals;  ///< of a scan in memory
  Scan scan;
};

/// Takes the keywords of a volume's output.
Output volume_output(nb::handle path, Keywords& keywords);

/// What `job` returns; see run_without_gil.
template <class Job>
auto without_gil(Job job) {
  std::optional<decltype(job())> result;
  run_without_gil([&] { result.emplace(job()); });
  return std::move(result).value();
}

}  // namespace ctrecon::python
