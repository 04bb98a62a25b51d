#include "jobs/iterate_job.hpp"

#include <malloc.h>

#include <algorithm>

#include "devices/array_streams.hpp"
#include "devices/runner.hpp"
#include "fdk/mask.hpp"
#include "files/output_places.hpp"
#include "options/messages.hpp"
#include "output/checkpoint_file.hpp"
#include "output/volume_output.hpp"
#include "scan/prepared_scan.hpp"
#include "solvers/problem.hpp"

namespace ctrecon {
namespace {

/// The record holds the solver's defaults as numbers, so that giving a default explicitly is the same job.
IterateOptions with_solver_defaults(IterateOptions options, const Scan& scan) {
  options.solver = solvers::resolved(options.solver, scan.geometry().shape()[0]);
  return options;
}

/// Passes the scan through its stages on the devices, each of which keeps its own part of `b`.
void correct_into(Vector& b, const Scan& scan, const ProjectorOptions& options,
                  const ProgressCallback& on_progress) {
  const Shape shape = scan.geometry().shape();
  // Reading may take half of the host's memory, because b is one of at least three scans that share it.
  const PreparedScan prepared(scan, PreparedScan::For::solver,
                              {.on_notice = options.on_notice,
                               .stop = StopToken::at_start(on_progress),
                               .host_memory = options.host_memory / 2,
                               .metal_return = MetalReturn::in_voxels});
  Runner(std::make_shared<CopyOperation>(shape), {.devices = options.devices,
                                                  .host_memory = options.host_memory,
                                                  .on_notice = options.on_notice,
                                                  .fault_hook = {},
                                                  .sharers = 2})
      .run(prepared.source(), *array_sink(b, shape, kProjectionArray), on_progress);
  ScanContents::of(scan).file_states.check_unchanged();
  prepared.notify_of_findings();
}

}  // namespace

IterateJob::IterateJob(const Scan& scan, const Grid& grid, const Output& output, const IterateOptions& options)
    : VolumeJob(name_of(options.solver.method), scan, grid, output, values_of(with_solver_defaults(options, scan))),
      options_(with_solver_defaults(options, scan)),
      rescaling_(hounsfield_rescaling(options.hounsfield)) {}

JobOutline IterateJob::outline() const {
  JobOutline outline = outline_of_files();
  const SolverOptions& solver = options_.solver;
  outline.forward_updates = outline.adjoint_updates =
      solvers::solver_for(solver.method).passes(*solver.iterations) / 2 * voxel_updates(scan_, grid_);
  outline.held_bytes = solvers::values_needed(solver.method, grid_, scan_.geometry()) * kFloatBytes;
  return outline;
}

Fdk IterateJob::starting_fdk(const NoticeCallback& on_notice, const ProgressCallback& on_progress) const {
  const ProjectorOptions& projector = options_.projector;
  try {
    return {scan_.geometry(), grid_,
            FdkOptions{.mask = Mask::cylinder,
                       .precision = projector.precision,
                       .devices = projector.devices,
                       .host_memory = projector.host_memory,
                       .on_progress = on_progress,
                       .on_notice = on_notice}};
  } catch (const InputError& error) {
    throw InputError(format_message("leave out `start=fdk`, which refuses this scan with: \"{}\"", error.what()));
  }
}

std::vector<double> IterateJob::run() const {
  const Geometry& geometry = scan_.geometry();
  const WarningLog log = record_.log(options_.projector.on_notice, output_);
  IterateOptions logged = options_;
  logged.projector.on_notice = log;
  logged.solver.on_progress = log.checking(options_.solver.on_progress);
  const ProjectorOptions& projector = logged.projector;
  const SolverOptions& solver = logged.solver;
  if (is_done(log)) return {};
  VolumeOutput volume(grid_, output_, record_.inputs(), log);
  volume.limit_memory(projector.host_memory);
  std::optional<CheckpointFile> checkpoints;
  const auto open_checkpoints = [&] {
    if (!checkpoints) checkpoints.emplace(output_, record_.identity(), record_.inputs(), logged);
  };
  // Starting anew removes an earlier checkpoint, so a strict job does that only once it is known to have no
  // warning.
  if (output_.resume || !output_.strict) open_checkpoints();
  auto A = std::make_unique<Projector>(grid_, geometry, projector);
  // This refuses a problem that not even the disk can hold, before the scan is read.
  const VectorCounts counts = solvers::vectors_needed(solver.method);
  const Places places = A->spread(counts.volumes, counts.scans, folder_of(output_.path));
  const auto mask = voxels_to_keep(options_.mask, grid_, geometry, projector.on_notice);

  // The caller can stop the steps before the solver, but they count as no progress.
  const ProgressCallback report_no_progress = [&](double /*fraction*/) {
    return !solver.on_progress || solver.on_progress(0);
  };
  std::optional<Fdk> start;
  switch (options_.start) {
    case Start::zero: break;
    case Start::fdk: start = starting_fdk(log, report_no_progress); break;
  }
  // A checkpoint replaces the start, but the warnings that making the FDK gave still hold.
  if (checkpoints && !checkpoints->residuals().empty()) start.reset();
  auto b = std::make_unique<Vector>(geometry.shape(), places.scans);
  correct_into(*b, scan_, projector, report_no_progress);
  log.check_strict();
  open_checkpoints();
  Vector x(grid_.shape(), places.volumes);
  if (start) (*start)(*b, x);
  start.reset();
  // The allocator would keep the buffers of the reading and of FDK, beside those that the solver now allocates.
  ::malloc_trim(0);

  std::vector<double> residuals = solvers::solve(*A, *b, x, solver, &*checkpoints, places);
  // The output's buffers and its file take over the memory and the disk space of these two.
  A.reset();
  b.reset();
  const Json results = {{"iterations", std::ssize(residuals)}, {"residuals", residuals}};
  // If the caller's callback ended the solver early, the volume is not this job's result and gets no job_id.
  volume.write(
      x, std::ssize(residuals) == solver.iterations ? record_.json(results) : record_.json_without_id(results),
      reconstruction_units(options_.hounsfield), [&](const Box& box, float* values) {
        if (const auto metal = ScanContents::of(scan_).metal()) add_metal(*metal, grid_, box, values);
        clear_outside(mask, box, values);
        if (const std::optional<Rescaling> rescaling = rescaling_)
          std::transform(values, values + box.count(), values, [&](float value) { return rescaling->of(value); });
      });
  volume.commit(StopToken::at_end(solver.on_progress));
  checkpoints->remove();
  return residuals;
}

std::vector<double> iterate_to_file(const Scan& scan, const Grid& grid, const Output& output,
                                    const IterateOptions& options) {
  return IterateJob(scan, grid, output, options).run();
}

}  // namespace ctrecon
