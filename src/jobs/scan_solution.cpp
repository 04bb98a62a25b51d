#include "jobs/scan_solution.hpp"

#include <malloc.h>

#include "base/notice.hpp"
#include "devices/array_streams.hpp"
#include "devices/runner.hpp"
#include "geometry/beam.hpp"
#include "geometry/regions.hpp"
#include "geometry/scan_axis.hpp"
#include "options/choices.hpp"
#include "options/messages.hpp"
#include "scan/object_extent.hpp"
#include "solvers/problem.hpp"

namespace ctrecon {
namespace {

Eigen::AlignedBox3d extent_to_solve(const PreparedScan& prepared, const Scan& scan, const Grid& wanted,
                                    const IterateOptions& options) {
  if (!options.surroundings) return {};
  return object_extent(prepared.sampled(), scan.geometry(), wanted,
                       StopToken::at_start(options.solver.on_progress));
}

std::string sides_of(const Grid& grid) {
  return fmt::format("{} x {} x {}", grid.size().x(), grid.size().y(), grid.size().z());
}

void notify_of_domain(const solvers::Domain& domain, const Scan& scan, const NoticeCallback& on_notice) {
  if (domain.wanted == whole(domain.grid.shape())) return;
  std::string text = fmt::format("the object may reach beyond the volume, so the solver works on {} voxels",
                                 sides_of(domain.grid));
  if (domain.surroundings) text += fmt::format(", after {} coarser ones", sides_of(domain.surroundings->grid));
  const Box& used = domain.samples;
  if (used != whole(scan.geometry().shape()))
    text += fmt::format(", from {} rows of {} views", used.y.size(), used.z.size());
  notify(on_notice, text);

  // Rays that all cross the axis at a slant do not show how the attenuation is shared out along it.
  constexpr double kSineOfAGreatTilt = 0.17;
  const Geometry& geometry = domain.geometry;
  const Eigen::Vector3d axis = ScanAxis(geometry, domain.grid.center()).direction;
  const bool is_slanted = std::ranges::all_of(geometry.views(), [&](const View& view) {
    const Eigen::Vector3d ray = is_parallel(geometry.beam()) ? view.source : domain.grid.center() - view.source;
    return std::abs(ray.normalized().dot(axis)) > kSineOfAGreatTilt;
  });
  const auto height_of = [&axis](const Grid& grid) {
    return (grid.axes().transpose() * axis)
        .cwiseAbs()
        .dot(grid.size().cast<double>().cwiseProduct(grid.voxel_size()));
  };
  if (is_slanted && used == whole(scan.geometry().shape()) &&
      height_of(domain.grid) > 1.25 * height_of(part_of(domain.grid, domain.wanted))) {
    warn(on_notice,
         with_option_names(
             "a laminography does not show how thick the object is, so the values will be too low; if the "
             "volume holds the whole object, give `surroundings`"));
  }
}

}  // namespace

ScanSolution::ScanSolution(const Scan& scan, const Grid& wanted, const IterateOptions& options,
                           const std::filesystem::path& scratch_folder)
    : scan_(scan),
      options_(options),
      // Reading may take half of the host's memory, because b is one of at least three scans that share it.
      prepared_(std::in_place, scan, PreparedScan::For::solver,
                Preparation{.on_notice = options.projector.on_notice,
                            .stop = StopToken::at_start(options.solver.on_progress),
                            .host_memory = options.projector.host_memory / 2,
                            .metal_return = MetalReturn::in_voxels}),
      domain_(scan.geometry(), wanted, extent_to_solve(*prepared_, scan, wanted, options)),
      projector_(options.projector) {
  projector_.model = solvers::model_for(options, domain_.geometry, domain_.grid);
  // The layout of the larger volume leaves room for the smaller one too.
  const VectorCounts counts = solvers::vectors_needed(options.solver);
  const auto& coarse = domain_.surroundings;
  const bool coarse_is_larger = coarse && coarse->grid.size().prod() > domain_.grid.size().prod();
  if (coarse_is_larger) {
    ProjectorOptions any_model = projector_;
    any_model.model = Model::interpolated;
    places_ =
        Projector(coarse->grid, domain_.geometry, any_model).spread(counts.volumes, counts.scans, scratch_folder);
  }
  A_.emplace(domain_.grid, domain_.geometry, projector_);
  if (!coarse_is_larger) places_ = A_->spread(counts.volumes, counts.scans, scratch_folder);
  if (projector_.model != options.projector.model && options.solver.method != Method::pwls)
    notify(projector_.on_notice, "the voxels are finer than the rays' spacing, so the footprint projector is used");
  solvers::check_rays_meet_the_voxels(projector_.model, domain_.geometry, domain_.grid, projector_.on_notice);
  notify_of_domain(domain_, scan, projector_.on_notice);
  // This refuses a scan that FDK cannot take, and gives FDK's warnings, also if a checkpoint replaces the start.
  if (options.start == Start::fdk) starting_fdk(domain_.grid, projector_.on_notice);
}

ProgressCallback ScanSolution::standstill(double fraction_done) const {
  return [&on_progress = options_.solver.on_progress, fraction_done](double /*fraction*/) {
    return !on_progress || on_progress(fraction_done);
  };
}

Fdk ScanSolution::starting_fdk(const Grid& grid, const NoticeCallback& on_notice) const {
  try {
    return {domain_.geometry, grid,
            FdkOptions{.mask = Mask::cylinder,
                       .precision = projector_.precision,
                       .devices = projector_.devices,
                       .host_memory = projector_.host_memory,
                       .on_progress = standstill(0),
                       .on_notice = on_notice}};
  } catch (const InputError& error) {
    throw InputError(format_message("leave out `start=fdk`, which refuses this scan with: \"{}\"", error.what()));
  }
}

void ScanSolution::read() {
  const Shape shape = domain_.geometry.shape();
  const auto read_into = [&](std::optional<Vector>& vector, const Source& source) {
    const RunnerOptions devices{.devices = projector_.devices,
                                .host_memory = projector_.host_memory,
                                .on_notice = projector_.on_notice,
                                .fault_hook = {},
                                .sharers = 2};
    Runner(std::make_shared<CopyOperation>(scan_.geometry().shape(), domain_.samples), devices)
        .run(source, *array_sink(vector.emplace(shape, places_.scans), shape, kProjectionArray), standstill(0));
  };
  read_into(b_, prepared_->source());
  if (options_.solver.method == Method::pwls) {
    read_into(weights_, *prepared_->open_beam_counts());
    solvers::weigh_by_transmission(*weights_, *b_, projector_.on_notice);
  }
  ScanContents::of(scan_).file_states.check_unchanged();
  prepared_->notify_of_findings();
  prepared_.reset();
}

solvers::Solution ScanSolution::solve_with(Projector& A, ArrayView x, solvers::RunContext context,
                                           double first_fraction, double last_fraction) const {
  SolverOptions solver = options_.solver;
  if (weights_) solver.weights = *weights_;
  if (solver.subsets) solver.subsets = std::min(*solver.subsets, domain_.samples.z.size());
  if (!context.is_final) solver.on_iteration = {};
  solver.on_progress = [&](double fraction) {
    return standstill(first_fraction + fraction * (last_fraction - first_fraction))(0);
  };
  // pwls makes its own FDK, which is a smoother one.
  context.may_choose_start = options_.start != Start::zero;
  const bool resumes = context.checkpoints != nullptr && !context.checkpoints->residuals().empty();
  if (options_.start == Start::fdk && solver.method != Method::pwls && !resumes)
    starting_fdk(A.grid(), drop_notice)(*b_, x);
  // The allocator would keep the buffers of the reading and of FDK, beside those that the solver now allocates.
  ::malloc_trim(0);
  return solvers::solve(A, *b_, x, solver, context);
}

void ScanSolution::subtract_surroundings(double last_fraction, const solvers::RunContext& context) {
  const solvers::Domain::Surroundings& coarse = domain_.surroundings.value();
  // The user's model was chosen for the fine voxels, and may not serve the coarse grid.
  IterateOptions with_any_model = options_;
  with_any_model.auto_model = true;
  with_any_model.projector.model = Model::interpolated;
  ProjectorOptions projector = projector_;
  projector.model = solvers::model_for(with_any_model, domain_.geometry, coarse.grid);
  projector.on_notice = drop_notice;
  Projector A(coarse.grid, domain_.geometry, projector);
  Vector x(coarse.grid.shape(), places_.volumes);
  solve_with(A, x, context, 0, last_fraction);
  vectors::clear_box(x, coarse.covered);
  combine(x, -1, x, 0, x);
  A.forward(x, b_.value(), {.accumulate = true, .on_progress = standstill(last_fraction)});
}

solvers::Solution ScanSolution::solve(solvers::Checkpoints* checkpoints) {
  solvers::RunContext context{.places = places_, .samples_are_repaired = true, .x_is_shared = false};
  double fraction_done = 0;
  if (const auto& coarse = domain_.surroundings) {
    context.norm_of_b = vectors::norm_where_weighted(
        b_.value(), weights_ ? std::optional<ConstArrayView>(*weights_) : std::nullopt);
    const auto voxels = static_cast<double>(coarse->grid.size().prod());
    fraction_done = voxels / (voxels + static_cast<double>(domain_.grid.size().prod()));
    context.is_final = false;
    subtract_surroundings(fraction_done, context);
    context.is_final = true;
  }
  context.checkpoints = checkpoints;
  solvers::Solution solution =
      solve_with(A_.value(), x_.emplace(domain_.grid.shape(), places_.volumes), context, fraction_done, 1);
  // The output's buffers and its file take over the memory and the disk space of these.
  A_.reset();
  b_.reset();
  weights_.reset();
  return solution;
}

}  // namespace ctrecon
