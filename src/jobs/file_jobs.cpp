// The public functions that run a job into a file. Each claims its output before any long step.

#include "base/notice.hpp"
#include "base/stopwatch.hpp"
#include "ctrecon/solvers.hpp"
#include "devices/host.hpp"
#include "files/raw_array_sink.hpp"
#include "formats/scan_writer.hpp"
#include "geometry/coverage.hpp"
#include "jobs/job_outlines.hpp"
#include "jobs/records.hpp"
#include "jobs/scan_reconstruction.hpp"
#include "operators/operator.hpp"
#include "options/messages.hpp"
#include "output/checkpoint_file.hpp"
#include "output/volume_output.hpp"
#include "scan/scan_contents.hpp"
#include "solvers/problem.hpp"

namespace ctrecon {
namespace {

/// Runs the job and commits its file. The stopwatch has run since the setup began.
template <class Run, class Commit>
RunReport run_and_commit(const Stopwatch& stopwatch, Run run, Commit commit) {
  const double setup_seconds = stopwatch.seconds();
  RunReport report = run();
  report.setup_seconds += setup_seconds;
  report.sync_seconds = commit();
  report.seconds = stopwatch.seconds();
  return report;
}

/// Whether there is nothing left to resume. Throws InputError if the output is another job's.
bool is_done(const JobIdentity& job, const Output& output, const NoticeCallback& on_notice) {
  if (!output.resume && output.shard.count == 1) return false;
  if (!job.is_known())
    throw InputError("a scan in memory can be neither resumed nor cut into shards; open it from a file");
  check_volume_output(output);
  if (!job.has_finished(output)) return false;
  remove_slabs(output, job);
  notify(on_notice, fmt::format("{} is done already", output.path.string()));
  if (std::error_code ignored;
      !output.preview.empty() && output.shard.count == 1 && !std::filesystem::exists(output.preview, ignored))
    notify(on_notice, fmt::format("warning: {} is drawn only as the volume is written", output.preview.string()));
  return true;
}

void clear_outside(const Cylinder& mask, Array& volume) {
  const auto [depth, height, width] = volume.shape();
  for (Index line = 0; line < depth * height; ++line) {
    for (Index x = 0; x < width; ++x) {
      if (!mask.contains(static_cast<double>(x), static_cast<double>(line % height)))
        volume.data()[line * width + x] = 0;
    }
  }
}

}  // namespace

RunReport fdk_to_file(const Scan& scan, const Grid& grid, const Output& output, const FdkOptions& options) {
  const Stopwatch stopwatch;
  const ScanContents& contents = ScanContents::of(scan);
  const JobIdentity job = identity_of(scan, grid, output, options);
  if (is_done(job, output, options.on_notice)) return {.outcome = Outcome::already_done};
  VolumeOutput volume(grid, output, contents.files, options.on_notice, job);
  try {
    std::optional<ScanReconstruction> reconstruction;
    if (!volume.missing().empty()) reconstruction.emplace(scan, grid, options, volume.missing());
    // Devices that cannot run the job must not cost an earlier run's work.
    if (reconstruction && volume.discarded() > 0) reconstruction->check_devices();
    Sink* const sink = volume.begin(job.signed_record(fdk_record(contents.record, grid, options)),
                                    kAttenuationUnits, StopToken::at_start(options.on_progress));
    RunReport report = run_and_commit(
        stopwatch, [&] { return reconstruction ? reconstruction->run(*sink) : RunReport{}; },
        [&] {
          reconstruction.reset();  // others may want the devices while this one waits for the disk
          return volume.commit(StopToken::at_end(options.on_progress), options.host_memory);
        });
    report.outcome = volume.is_complete() ? Outcome::done : Outcome::shard_done;
    return report;
  } catch (const Cancelled&) {
    constexpr double kSecondsToCatchUp = 0.5;
    volume.abandon(StopToken([since = Stopwatch()] { return since.seconds() >= kSecondsToCatchUp; }));
    throw;
  } catch (...) {
    volume.abandon(StopToken::at_start(options.on_progress));
    throw;
  }
}

RunReport project_to_file(const std::filesystem::path& volume, const Scan& like, const Output& output,
                          const ProjectOptions& options) {
  const Stopwatch stopwatch;
  const ScanContents& contents = ScanContents::of(like);
  const VolumeReader reader(volume);
  std::vector<std::filesystem::path> inputs = contents.files;
  std::ranges::copy(reader.files(), std::back_inserter(inputs));
  PendingFile file(output, inputs);
  Operator forward(Operation::forward, reader.grid(), contents.geometry, options.projector);
  RawArraySink sink(
      file.file(),
      lay_out_scan(file, contents.geometry, contents.orbit, {},
                   identity_of(volume, like, options.projector)
                       .signed_record(project_record(volume, reader.grid(), contents.record, options.projector)))
          .frames);
  const CorrectedSource voxels(reader, reader.grid().shape(), {.repairs = false});
  return run_and_commit(
      stopwatch, [&] { return forward.runner().run(voxels, sink, options.on_progress); },
      [&] { return file.commit(); });
}

RunReport backproject_to_file(const Scan& scan, const Grid& grid, const Output& output,
                              const BackprojectOptions& options) {
  const Stopwatch stopwatch;
  const ScanContents& contents = ScanContents::of(scan);
  VolumeOutput volume(grid, output, contents.files, options.projector.on_notice);
  Operator backward(options.unmatched ? Operation::unmatched : Operation::adjoint, grid, contents.geometry,
                    options.projector);
  const PreparedScan pixels(scan, PreparedScan::For::linear_map,
                            {options.projector.on_notice, StopToken::at_start(options.on_progress)});
  // Line integrals have no unit, and the weights are lengths.
  Sink& sink = *volume.begin(
      identity_of(scan, grid, output, options).signed_record(backproject_record(contents.record, grid, options)),
      "mm");
  RunReport report = run_and_commit(
      stopwatch, [&] { return backward.runner().run(pixels.source(), sink, options.on_progress); },
      [&] { return volume.commit(StopToken::at_end(options.on_progress), options.projector.host_memory); });
  pixels.notify_of_findings();
  return report;
}

std::vector<double> iterate_to_file(const Scan& scan, const Grid& grid, const Output& output,
                                    const IterateOptions& options) {
  const ScanContents& contents = ScanContents::of(scan);
  const Geometry& geometry = contents.geometry;
  IterateOptions settled = options;
  settled.solver = solvers::resolved(options.solver, geometry.shape()[0]);
  const ProjectorOptions& devices = settled.projector;
  // The steps before the solver can be stopped, but count as no progress.
  const ProgressCallback& on_progress = settled.solver.on_progress;
  const ProgressCallback may_go_on = [&](double /*fraction*/) { return !on_progress || on_progress(0); };

  const JobIdentity job = identity_of(scan, grid, output, settled);
  if (is_done(job, output, devices.on_notice)) return {};
  VolumeOutput volume(grid, output, contents.files, devices.on_notice);
  CheckpointFile checkpoints(output, job, contents.files, settled);
  Projector A(grid, geometry, devices);
  A.place_for(solvers::values_needed(settled.solver.method, grid, geometry));  // refuses at once what cannot fit
  check_host_holds(grid.size().prod() + whole(geometry.shape()).count(), "the scan and the volume");
  const Cylinder mask =
      settled.mask == Mask::fov ? cylinder_in(grid, Coverage(geometry).field_of_view_radius()) : Cylinder{};
  std::optional<Fdk> start;
  if (settled.start == Start::fdk && checkpoints.residuals().empty()) {
    try {
      start.emplace(geometry, grid,
                    FdkOptions{.precision = devices.precision,
                               .devices = devices.devices,
                               .host_memory = devices.host_memory,
                               .on_progress = may_go_on,
                               .on_notice = devices.on_notice});
    } catch (const InputError& error) {
      throw InputError(format_message("leave out `start=fdk`, which refuses this scan with: \"{}\"", error.what()));
    }
  }

  const Array b = read_line_integrals(scan, devices.on_notice, may_go_on);
  Array x(grid.shape());
  if (start) (*start)(b, x);
  start.reset();
  std::vector<double> residuals = solvers::solve(A, b, x, settled.solver, &checkpoints);
  clear_outside(mask, x);
  const Json record = iterate_record(contents.record, grid, settled, residuals);
  // A result that the caller's callback cut short is not that of this job.
  volume.write(x, std::ssize(residuals) == settled.solver.iterations ? job.signed_record(record) : record);
  volume.commit(StopToken::at_end(on_progress), devices.host_memory);
  checkpoints.remove();
  return residuals;
}

}  // namespace ctrecon
