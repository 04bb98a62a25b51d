#include "jobs/backproject_job.hpp"

#include "jobs/run_and_commit.hpp"
#include "operators/operator.hpp"
#include "output/volume_output.hpp"
#include "scan/prepared_scan.hpp"

namespace ctrecon {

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
  Operator backward(options_.unmatched ? OperatorKind::unmatched : OperatorKind::adjoint, grid_, scan_.geometry(),
                    projector);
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

}  // namespace ctrecon
