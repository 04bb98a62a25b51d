#include "jobs/iterate_job.hpp"

#include <algorithm>

#include "ctrecon/scan_jobs.hpp"
#include "devices/early_start.hpp"
#include "devices/spread_array.hpp"
#include "fdk/mask.hpp"
#include "files/output_places.hpp"
#include "jobs/scan_solution.hpp"
#include "output/checkpoint_file.hpp"
#include "output/volume_output.hpp"
#include "solvers/problem.hpp"
#include "solvers/solver_options.hpp"

namespace ctrecon {
namespace {

IterateOptions with_solver_defaults(IterateOptions options, const Scan& scan) {
  const SolverOptions& solver = options.solver;
  if (solver.weights || solver.support || solver.proximal_step || solver.on_volume) {
    throw InputError(
        "iterate_to_file chooses its own samples and voxels, and so takes no weights, support, proximal_step or "
        "on_volume; call solve for those");
  }
  options.solver = solvers::resolved(solver, scan.geometry().shape()[0]);
  if (options.start == Start::automatic && solver.method != Method::pwls) options.start = Start::zero;
  return options;
}

/// The record holds the defaults and the model as they are resolved, so that giving them explicitly is the same
/// job.
std::vector<OptionValue> recorded_values(IterateOptions options, const Scan& scan, const Grid& grid) {
  options.projector.model = solvers::model_for(options, scan.geometry(), grid);
  return values_of(with_solver_defaults(options, scan));
}

/// Returns the function that puts the metal back into a box of the solved voxels, masks them and converts their
/// units. It is empty if there is nothing to do. The grid and the kept voxels must outlive it.
std::function<void(const Box&, float*)> last_edit(const Scan& scan, const Grid& grid, Mask mask,
                                                  const SeenVoxels& kept, std::optional<Rescaling> rescaling) {
  const std::shared_ptr<const MetalModel> metal = ScanContents::of(scan).metal();
  if (!metal && mask == Mask::none && !rescaling) return {};
  return [&grid, &kept, metal, rescaling](const Box& box, float* values) {
    if (metal) add_metal(*metal, grid, box, values);
    clear_outside(kept, box, values);
    if (rescaling)
      std::transform(values, values + box.count(), values, [&](float value) { return rescaling->of(value); });
  };
}

}  // namespace

IterateJob::IterateJob(const Scan& scan, const Grid& grid, const Output& output, const IterateOptions& options)
    : VolumeJob(name_of(options.solver.method), scan, grid, output, recorded_values(options, scan, grid)),
      options_(with_solver_defaults(options, scan)),
      rescaling_(hounsfield_rescaling(options.hounsfield)) {}

JobOutline IterateJob::outline() const {
  JobOutline outline = outline_of_files();
  const SolverOptions& solver = options_.solver;
  outline.forward_updates = outline.adjoint_updates =
      solvers::solver_for(solver.method).passes(solvers::most_iterations(solver)) / 2 * voxel_updates(scan_, grid_);
  outline.held_bytes = solvers::values_needed(solver, grid_, scan_.geometry()) * kFloatBytes;
  return outline;
}

std::vector<double> IterateJob::run() const {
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
  const std::future<void> starting = start_devices_early(projector.devices);
  ScanSolution work(scan_, grid_, logged, folder_of(output_.path));
  const SeenVoxels mask = voxels_to_keep(options_.mask, grid_, scan_.geometry(), projector.on_notice);
  work.read();
  log.check_strict();
  open_checkpoints();
  const solvers::Solution solution = work.solve(&checkpoints.value());

  Json results = {{"iterations", std::ssize(solution.residuals)},
                  {"residuals", solution.residuals},
                  {"projector", name_of(work.model())}};
  if (solution.smoothness) results["smoothness"] = *solution.smoothness;
  // If the caller's callback ended the solver early, the volume is not this job's result and gets no job_id.
  volume.write(work.volume(), work.domain().wanted,
               solution.is_complete ? record_.json(results) : record_.json_without_id(results),
               reconstruction_units(options_.hounsfield), last_edit(scan_, grid_, options_.mask, mask, rescaling_));
  volume.commit(StopToken::at_end(solver.on_progress));
  checkpoints->remove();
  return solution.residuals;
}

std::vector<double> iterate_to_file(const Scan& scan, const Grid& grid, const Output& output,
                                    const IterateOptions& options) {
  return IterateJob(scan, grid, output, options).run();
}

IteratedVolume iterate(const Scan& scan, const Grid& grid, const IterateOptions& options) {
  IterateOptions resolved = with_solver_defaults(options, scan);
  resolved.projector.on_notice =
      WarningLog(options.projector.on_notice, /*is_strict=*/false, ScanContents::of(scan).warnings);
  const std::optional<Rescaling> rescaling = hounsfield_rescaling(options.hounsfield);
  ScanContents::of(scan).file_states.check_unchanged();
  ScanSolution work(scan, grid, resolved, /*scratch_folder=*/{});
  const SeenVoxels mask = voxels_to_keep(options.mask, grid, scan.geometry(), resolved.projector.on_notice);
  work.read();
  std::vector<double> residuals = work.solve(nullptr).residuals;

  Array volume(grid.shape());
  const ArrayPieces solved(work.volume());
  solved.wait_for_gpus();
  solved.copy_to(piece_on_host(work.domain().wanted, volume.data()));
  if (const auto edit = last_edit(scan, grid, options.mask, mask, rescaling))
    edit(whole(grid.shape()), volume.data());
  return {std::move(volume), std::move(residuals)};
}

}  // namespace ctrecon
