#include "jobs/job_outlines.hpp"

#include "base/if_readable.hpp"
#include "files/images/image.hpp"
#include "jobs/records.hpp"
#include "jobs/scan_reconstruction.hpp"
#include "output/volume_output.hpp"
#include "solvers/problem.hpp"
#include "volumes/pending_folder.hpp"

namespace ctrecon {
namespace {

Index stored_bytes(const Scan& scan) {
  const RawScan& raw = ScanContents::of(scan).raw;
  return whole(raw.selection.kept_shape()).count() * size_of(raw.frames->storage().type);
}

double updates_of(const Scan& scan, const Grid& grid) {
  return static_cast<double>(grid.size().prod()) * static_cast<double>(scan.geometry().shape()[0]);
}

/// What all jobs from a scan to a volume share.
template <class Options>
JobOutline volume_outline(const Scan& scan, const Grid& grid, const Output& output, const Options& options) {
  check_volume_output(output);
  // The job itself gives the notices.
  ScanContents::of(scan).check_images([](std::string_view /*notice*/) {});
  const Index voxel_bytes = output.voxels.type == VoxelType::uint16 ? 2 : kFloatBytes;
  return {.is_done = identity_of(scan, grid, output, options).has_finished(output),
          .read_bytes = stored_bytes(scan),
          .written_bytes = grid.size().prod() * voxel_bytes,
          .overwrites = output.overwrite};
}

}  // namespace

JobIdentity identity_of(const Scan& scan, const Grid& grid, const Output& output, const FdkOptions& options) {
  const ScanContents& contents = ScanContents::of(scan);
  return {fdk_record(Json::object(), grid, options), contents.facts, contents.files, output.voxels};
}

JobIdentity identity_of(const Scan& scan, const Grid& grid, const Output& output, const IterateOptions& options) {
  const ScanContents& contents = ScanContents::of(scan);
  IterateOptions settled = options;
  settled.solver = solvers::resolved(options.solver, scan.geometry().shape()[0]);
  return {iterate_record(Json::object(), grid, settled, {}), contents.facts, contents.files, output.voxels};
}

JobIdentity identity_of(const Scan& scan, const Grid& grid, const Output& output,
                        const BackprojectOptions& options) {
  const ScanContents& contents = ScanContents::of(scan);
  return {backproject_record(Json::object(), grid, options), contents.facts, contents.files, output.voxels};
}

JobIdentity identity_of(const std::filesystem::path& volume, const Scan& like, const ProjectorOptions& options) {
  const ScanContents& contents = ScanContents::of(like);
  if (contents.files.empty()) return {};
  const VolumeReader reader(volume);
  Paths inputs = contents.files;
  std::ranges::copy(reader.files(), std::back_inserter(inputs));
  return {project_record(volume, reader.grid(), Json::object(), options), contents.facts, inputs};
}

JobIdentity identity_of(const Scan& scan) {
  const ScanContents& contents = ScanContents::of(scan);
  return {convert_record(Json::object()), contents.facts, contents.files};
}

bool is_result_of(const std::string& command, const std::filesystem::path& output) {
  const VolumeFormat format = format_of(output);
  if (format == VolumeFormat::tiff_stack) return is_volume_folder(output);
  if (format == VolumeFormat::big_tiff) return is_own_volume(output);
  if (format == VolumeFormat::nrrd) return true;  // no input is one
  return if_readable([&] {
           const hdf5::Reader file(output);
           if (command != "convert" && command != "project") return file.has(volume_paths::kData);
           const Json record =
               Json::parse(file.open(volume_paths::kSettings).text(), nullptr, /*allow_exceptions=*/false);
           return record.is_object() && record.value("method", Json()) == command;
         }) == true;
}

JobOutline outline_of(const Scan& scan, const Grid& grid, const Output& output, const FdkOptions& options) {
  JobOutline outline = volume_outline(scan, grid, output, options);
  if (!outline.is_done) check_work_is_own(output, identity_of(scan, grid, output, options));
  outline.fdk = ScanReconstruction::job_for(scan, grid, options);
  return outline;
}

JobOutline outline_of(const Scan& scan, const Grid& grid, const Output& output, const IterateOptions& options) {
  JobOutline outline = volume_outline(scan, grid, output, options);
  const Shape scan_shape = scan.geometry().shape();
  const SolverOptions settled = solvers::resolved(options.solver, scan_shape[0]);
  outline.forward_updates = outline.adjoint_updates =
      solvers::solver_for(settled.method).passes(*settled.iterations) / 2 * updates_of(scan, grid);
  outline.held_bytes = solvers::values_needed(settled.method, grid, scan.geometry()) * kFloatBytes;
  return outline;
}

JobOutline outline_of(const Scan& scan, const Grid& grid, const Output& output, const BackprojectOptions& options) {
  JobOutline outline = volume_outline(scan, grid, output, options);
  outline.adjoint_updates = updates_of(scan, grid);
  return outline;
}

JobOutline outline_of(const std::filesystem::path& volume, const Scan& like, const Output& output,
                      const ProjectorOptions& options) {
  const Grid grid = VolumeReader(volume).grid();
  return {.is_done = identity_of(volume, like, options).has_finished(output),
          .forward_updates = updates_of(like, grid),
          .read_bytes = grid.size().prod() * kFloatBytes,
          .written_bytes = whole(like.geometry().shape()).count() * kFloatBytes,
          .overwrites = output.overwrite};
}

JobOutline outline_of(const Scan& scan, const Output& output) {
  ScanContents::of(scan).check_images([](std::string_view /*notice*/) {});
  return {.is_done = identity_of(scan).has_finished(output),
          .read_bytes = stored_bytes(scan),
          .written_bytes = stored_bytes(scan),
          .overwrites = output.overwrite};
}

}  // namespace ctrecon
