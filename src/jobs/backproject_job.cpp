#include "jobs/backproject_job.hpp"

#include "ctrecon/scan_jobs.hpp"
#include "devices/array_streams.hpp"
#include "jobs/run_and_commit.hpp"
#include "operators/operator.hpp"
#include "output/volume_output.hpp"
#include "scan/prepared_scan.hpp"

namespace ctrecon {
namespace {

OperatorKind kind_of_backprojection(const BackprojectOptions& options) {
  return options.unmatched ? OperatorKind::unmatched : OperatorKind::adjoint;
}

}  // namespace

JobOutline BackprojectJob::outline() const {
  JobOutline outline = outline_of_files();
  outline.adjoint_updates = voxel_updates(scan_, grid_);
  return outline;
}

RunReport BackprojectJob::run(const Stopwatch& stopwatch) const {
  const WarningLog log = record_.log(options_.projector.on_notice, output_);
  ProjectorOptions projector = options_.projector;
  projector.on_notice = log;
  VolumeOutput volume(grid_, output_, record_.inputs(), log);
  volume.limit_memory(projector.host_memory);
  Operator backward(kind_of_backprojection(options_), grid_, scan_.geometry(), projector);
  const PreparedScan pixels(scan_, PreparedScan::For::linear_map,
                            {log, StopToken::at_start(log.checking(options_.on_progress))});
  // The result is in mm, because line integrals have no unit and the adjoint's weights are lengths.
  Sink& sink = *volume.begin(record_.json(), "mm");
  return run_and_commit(
      stopwatch, [&] { return backward.runner().run(pixels.source(), sink, options_.on_progress); },
      [&] {
        record_.check_inputs();
        pixels.notify_of_findings();
        return volume.commit(StopToken::at_end(options_.on_progress));
      });
}

RunReport backproject_to_file(const Scan& scan, const Grid& grid, const Output& output,
                              const BackprojectOptions& options) {
  const Stopwatch stopwatch;
  return BackprojectJob(scan, grid, output, options).run(stopwatch);
}

Array backproject(const Scan& scan, const Grid& grid, const BackprojectOptions& options) {
  const InputStates& files = ScanContents::of(scan).file_states;
  files.check_unchanged();
  Operator backward(kind_of_backprojection(options), grid, scan.geometry(), options.projector);
  const PreparedScan pixels(scan, PreparedScan::For::linear_map,
                            {options.projector.on_notice, StopToken::at_start(options.on_progress)});
  Array volume(grid.shape());
  backward.runner().run(pixels.source(), *array_sink(volume, grid.shape()), options.on_progress);
  files.check_unchanged();
  pixels.notify_of_findings();
  return volume;
}

}  // namespace ctrecon
