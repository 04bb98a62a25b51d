#include "jobs/records.hpp"

#include <cstdlib>

#include "base/digest.hpp"
#include "base/json.hpp"
#include "formats/location.hpp"
#include "formats/scan_writer.hpp"
#include "geometry/grid_json.hpp"
#include "options/choices.hpp"
#include "scan/scan_file.hpp"
#include "solvers/problem.hpp"

namespace ctrecon {
namespace {

/// Null if the choice is left to the library.
Json device_list(const std::string& devices) {
  if (!devices.empty()) return devices;
  const char* const from_environment = std::getenv("CTRECON_DEVICES");
  return from_environment != nullptr ? Json(from_environment) : Json();
}

/// What every record has, around the method's `own` settings. `options` are FdkOptions or ProjectorOptions.
template <class Options>
Json volume_record(const char* method, const Json& scan, const Grid& grid, const Json& own,
                   const Options& options) {
  Json record = {{"method", method}, {"scan", scan}, {"volume", json_value(grid)}};
  record.update(own);
  record["precision"] = options.precision == Precision::fast ? "fast" : "exact";
  record["devices"] = device_list(options.devices);
  record["host_memory"] = options.host_memory > 0 ? Json(options.host_memory) : Json();
  return record;
}

}  // namespace

Json scan_record(const std::filesystem::path& path, const Shape& shape, const std::vector<Setting>& settings) {
  std::error_code ignored;
  Json record = {{"file", json_string(std::filesystem::absolute(path, ignored).string())}, {"shape", shape}};
  for (const Setting& setting : settings) record[setting.name] = json_value(setting);
  return record;
}

Json scan_facts(const std::filesystem::path& path, const ScanOptions& options, const ScanFile& scan) {
  Json facts = {{"scan_shape", scan.views->shape()}};
  for (const Setting& setting : scan.findings.settings) facts[setting.name] = json_value(setting);
  facts.erase("vectors");
  const auto add_place = [&](const char* name, const std::filesystem::path& given) {
    facts.erase(name);
    if (given.empty()) return;
    const Location location(given);
    std::error_code ignored;
    facts[name] = json_string(
        (std::filesystem::is_directory(given, ignored) ? std::filesystem::canonical(given, ignored) : location.file)
            .filename()
            .string() +
        location.inside);
  };
  add_place("scan", path);
  add_place("flats", options.flats);
  add_place("darks", options.darks);
  add_place("angles", options.angles);
  add_place("geometry", options.geometry);
  add_place("image_keys", options.image_keys);
  // Not the vectors of an orbit, whose sines may differ between machines.
  Digest digest;
  if (scan.placed.orbit) {
    for (const double angle : scan.placed.orbit->angles) digest.add(fmt::format("{},", angle));
  } else {
    for (const double number : numbers_of(*scan.placed.geometry)) digest.add(fmt::format("{:.9f},", number));
  }
  facts["digest_of_views"] = digest.text();
  return facts;
}

Json convert_record(const Json& scan) { return {{"method", "convert"}, {"scan", scan}}; }

Json fdk_record(const Json& scan, const Grid& grid, const FdkOptions& options) {
  const Json own = {{"filter", name_of(options.filter)},
                    {"cutoff", options.cutoff},
                    {"mask", options.mask == Mask::fov ? "fov" : "none"},
                    {"extend_rows", options.extend_rows}};
  return volume_record("fdk", scan, grid, own, options);
}

Json backproject_record(const Json& scan, const Grid& grid, const BackprojectOptions& options) {
  const Json own = {
      {"projector", options.unmatched ? std::string_view("unmatched") : name_of(options.projector.model)}};
  return volume_record("backproject", scan, grid, own, options.projector);
}

Json project_record(const std::filesystem::path& volume, const Grid& grid, const Json& like,
                    const ProjectorOptions& options) {
  std::error_code ignored;
  const Json own = {{"volume_file", std::filesystem::absolute(volume, ignored).string()},
                    {"projector", name_of(options.model)}};
  return volume_record("project", like, grid, own, options);
}

Json iterate_record(const Json& scan, const Grid& grid, const IterateOptions& options,
                    const std::vector<double>& residuals) {
  const SolverOptions& solver = options.solver;
  Json own = {{"projector", name_of(options.projector.model)},
              {"start", options.start == Start::fdk ? "fdk" : "zero"},
              {"mask", options.mask == Mask::fov ? "fov" : "none"},
              {"iterations", residuals.empty() ? solver.iterations.value() : std::ssize(residuals)},
              {"non_negative", solver.non_negative}};
  if (solver.subsets) own["subsets"] = *solver.subsets;
  if (solver.tv_weight) own["tv_weight"] = *solver.tv_weight;
  own["residuals"] = residuals;
  return volume_record(solvers::solver_for(solver.method).name, scan, grid, own, options.projector);
}

}  // namespace ctrecon
