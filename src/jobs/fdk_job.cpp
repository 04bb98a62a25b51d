#include "jobs/fdk_job.hpp"

#include "devices/array_streams.hpp"
#include "jobs/keeping_finished_slices.hpp"
#include "jobs/middle_planes.hpp"
#include "jobs/run_and_commit.hpp"
#include "jobs/scan_reconstruction.hpp"
#include "output/volume_output.hpp"

namespace ctrecon {

JobOutline FdkJob::outline() const {
  JobOutline outline = outline_of_files();
  if (!outline.is_done) check_work_is_own(output_, record_.identity());
  outline.fdk = ScanReconstruction::job_for(scan_, grid_, options_);
  return outline;
}

RunReport FdkJob::run(const Stopwatch& stopwatch) const {
  const WarningLog log = record_.log(options_.on_notice, output_);
  if (is_done(log)) return {.outcome = Outcome::already_done};
  VolumeOutput volume(grid_, output_, record_.inputs(), log, record_.identity(),
                      /*may_spend_memory=*/options_.host_memory == 0);
  volume.limit_memory(options_.host_memory);
  FdkOptions logged = options_;
  logged.on_notice = log;
  logged.on_progress = log.checking(options_.on_progress);
  return keeping_finished_slices(volume, options_.on_progress, [&] {
    if (is_preview_alone(output_)) return preview_alone(volume, logged, stopwatch);
    std::optional<ScanReconstruction> reconstruction;
    if (!volume.missing().empty()) reconstruction.emplace(scan_, grid_, logged, volume.missing());
    // Beginning the output discards an earlier run's slices, so the devices must first be known to work.
    if (reconstruction && volume.discarded() > 0) reconstruction->check_devices();
    Sink* const sink = volume.begin(record_.json(), reconstruction_units(options_.hounsfield),
                                    StopToken::at_start(options_.on_progress));
    RunReport report = run_and_commit(
        stopwatch, [&] { return reconstruction ? reconstruction->run(*sink) : RunReport{}; },
        [&] {
          reconstruction.reset();  // Other jobs can use the devices while this one waits for the disk.
          record_.check_inputs();
          return volume.commit(StopToken::at_end(options_.on_progress));
        });
    report.outcome = volume.is_complete() ? Outcome::done : Outcome::shard_done;
    return report;
  });
}

RunReport FdkJob::preview_alone(VolumeOutput& volume, const FdkOptions& options, const Stopwatch& stopwatch) const {
  Sink& planes = *volume.begin(record_.json(), reconstruction_units(options.hounsfield));
  return run_and_commit(
      stopwatch, [&] { return reconstruct_middle_planes(scan_, grid_, options, planes); },
      [&] {
        record_.check_inputs();
        return volume.commit();
      });
}

RunReport fdk_to_file(const Scan& scan, const Grid& grid, const Output& output, const FdkOptions& options) {
  const Stopwatch stopwatch;
  return FdkJob(scan, grid, output, options).run(stopwatch);
}

Array fdk(const Scan& scan, const Grid& grid, const FdkOptions& options) {
  const InputStates& files = ScanContents::of(scan).file_states;
  files.check_unchanged();
  ScanReconstruction reconstruction(scan, grid, options, {{0, grid.size().z()}});
  Array volume(grid.shape());
  reconstruction.run(*array_sink(volume, grid.shape()));
  files.check_unchanged();
  return volume;
}

}  // namespace ctrecon
