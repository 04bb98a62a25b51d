#pragma once

#include <optional>

#include "arrays.hpp"
#include "keywords.hpp"

// Declarations that the files of the private module ctrecon._core share. The package's Python files wrap that
// module in the public API.

namespace ctrecon::python {

void bind_geometry(nb::module_& module);
void bind_files(nb::module_& module);
void bind_calibration(nb::module_& module);
void bind_simulation(nb::module_& module);
void bind_jobs(nb::module_& module);
void bind_operators(nb::module_& module);
void bind_regions(nb::module_& module);

// The package's Geometry and Grid are plain values, which are converted at each use. A 2D geometry becomes one
// row in the plane z = 0, and a 2D grid one slice at z = 0. The way back always gives 3D.

Geometry geometry_of(nb::handle given);
Grid grid_of(nb::handle given);
nb::object to_python(const Geometry& geometry);
nb::object to_python(const Grid& grid);

struct BoundScan {
  std::optional<InputArray> line_integrals;  ///< It keeps the array of a scan in memory alive.
  Scan scan;
};

/// Converts the argument `name` to the name of a file.
std::filesystem::path path_of(const char* name, nb::handle value);
/// Takes the keywords with which a scan is opened.
ScanOptions scan_options(Keywords& keywords);
/// Takes the keywords of FDK. The Python function given as `on_progress` must outlive the returned options.
FdkOptions fdk_options(Keywords& keywords);
/// Converts the name of a file, or a tuple of a geometry, frames, flats and darks. The images are NumPy arrays of
/// float32 or uint16, or None, and the caller must keep them alive for as long as a scan of them is used.
ScanSource source_of(nb::handle source);
/// Takes the keywords that every output has.
Output any_output(nb::handle path, Keywords& keywords);
/// Takes the keywords of a volume's output.
Output volume_output(nb::handle path, Keywords& keywords);
/// Takes the keywords of a volume's output, with `resume` and `shard`.
Output resumable_output(nb::handle path, Keywords& keywords);
const char* word_for(Outcome outcome);
nb::list list_of_messages(const std::vector<std::string>& messages);

/// Runs `job` as run_without_gil() does, and returns its result.
template <class Job>
auto without_gil(Job job) {
  std::optional<decltype(job())> result;
  run_without_gil([&] { result.emplace(job()); });
  return std::move(result).value();
}

}  // namespace ctrecon::python
