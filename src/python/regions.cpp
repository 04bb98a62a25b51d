// Binds the classes that return any region of a volume or a scan on demand.

#include "bindings.hpp"

namespace ctrecon::python {
namespace {

struct BoundResidentScan {
  ResidentScan scan;
  /// The options of FDK that are in force.
  FdkOptions method;
};

/// The caller must keep `given` alive for as long as it uses the result.
BoundResidentScan make_resident_scan(nb::handle given_path, const nb::list& stacked_scans, const nb::dict& given) {
  const std::filesystem::path path = path_of("path", given_path);
  Keywords keywords(given);
  ScanOptions options = scan_options(keywords);
  for (const nb::handle other : stacked_scans) options.stacked_scans.push_back(path_of("path", other));
  const FdkOptions method = fdk_options(keywords);
  keywords.refuse_others();
  return {without_gil([&] { return ResidentScan(path, options, method); }), method};
}

/// Replaces all options, but keeps the scans of a stack and the progress callback.
void update_resident_scan(BoundResidentScan& bound, const nb::dict& given) {
  Keywords keywords(given);
  ScanOptions options = scan_options(keywords);
  options.stacked_scans = bound.scan.scan_options().stacked_scans;
  FdkOptions method = fdk_options(keywords);
  method.on_progress = bound.method.on_progress;
  keywords.refuse_others();
  run_without_gil([&] {
    bound.scan.update(options, method);
    // This belongs inside the job, because Ctrl-C during a notice raises even after a complete update.
    bound.method = method;
  });
}

/// Frees the scan at once, although a Python traceback may keep `bound` alive. No other call may follow.
void close_resident_scan(BoundResidentScan& bound) {
  run_without_gil([&] { const ResidentScan freed = std::move(bound.scan); });
}

/// Returns the array that `job` makes from a region and a step, and runs that job without the GIL.
nb::object samples_of(nb::handle given_region, nb::handle given_step,
                      const std::function<Array(const VoxelRegion&, Index)>& job) {
  VoxelRegion region;
  Index step = 1;
  read("region", given_region, region);
  read("step", given_step, step);
  return to_numpy(without_gil([&] { return job(region, step); }));
}

nb::object resident_voxels(BoundResidentScan& bound, nb::handle given_grid, nb::handle region, nb::handle step) {
  const Grid grid = grid_of(given_grid);
  return samples_of(region, step,
                    [&](const VoxelRegion& box, Index every) { return bound.scan.reconstruct(grid, box, every); });
}

nb::object resident_line_integrals(BoundResidentScan& bound, nb::handle region, nb::handle step) {
  return samples_of(region, step, [&](const VoxelRegion& box, Index every) {
    return bound.scan.line_integrals({box.x, box.y, box.z}, every);
  });
}

nb::object resident_raw_frames(const BoundResidentScan& bound, nb::handle region, nb::handle step) {
  return samples_of(region, step, [&](const VoxelRegion& box, Index every) {
    return bound.scan.raw_frames({box.x, box.y, box.z}, every);
  });
}

nb::dict resident_scan_keywords(const BoundResidentScan& bound) {
  const auto rows_of = [](ScanOptions& options) {
    OptionList rows = options_of(options);
    rows.push_back(host_memory_option(options.host_memory));
    return rows;
  };
  ScanOptions options = bound.scan.scan_options();
  ScanOptions defaults;
  return keywords_of(rows_of(options), rows_of(defaults));
}

nb::dict resident_fdk_keywords(BoundResidentScan& bound) {
  FdkOptions defaults;
  return keywords_of(options_of(bound.method), options_of(defaults));
}

VolumeFile open_volume_file(nb::handle given_path) {
  const std::filesystem::path path = path_of("path", given_path);
  return without_gil([&] { return VolumeFile(path); });
}

nb::object voxels_of_file(const VolumeFile& file, nb::handle region, nb::handle step) {
  const ProgressCallback on_progress = progress_callback();
  return samples_of(region, step,
                    [&](const VoxelRegion& box, Index every) { return file.read(box, every, on_progress); });
}

}  // namespace

nb::list list_of_messages(const std::vector<std::string>& messages) {
  nb::list list;
  for (const std::string& message : messages) list.append(decoded(message));
  return list;
}

void bind_regions(nb::module_& module) {
  nb::class_<BoundResidentScan>(module, "ResidentScan")
      .def("update", update_resident_scan)
      .def("close", close_resident_scan)
      .def("reconstruct", resident_voxels)
      .def("line_integrals", resident_line_integrals)
      .def("raw_frames", resident_raw_frames)
      .def("scan_options", resident_scan_keywords)
      .def("fdk_options", resident_fdk_keywords)
      .def("geometry", [](const BoundResidentScan& bound) { return to_python(bound.scan.geometry()); })
      .def("binning", [](const BoundResidentScan& bound) { return bound.scan.binning(); })
      .def("notices", [](const BoundResidentScan& bound) { return list_of_messages(bound.scan.notices()); });
  module.def("make_resident_scan", make_resident_scan);

  nb::class_<VolumeFile>(module, "VolumeFile")
      .def("read", voxels_of_file)
      .def("grid", [](const VolumeFile& file) { return to_python(file.grid()); })
      .def("units", [](const VolumeFile& file) { return decoded(file.units()); })
      .def("warnings", [](const VolumeFile& file) { return list_of_messages(file.warnings()); });
  module.def("open_volume", open_volume_file);
}

}  // namespace ctrecon::python
