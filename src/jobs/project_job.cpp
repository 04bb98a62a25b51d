#include "jobs/project_job.hpp"

#include "corrections/corrected_source.hpp"
#include "files/raw_array_sink.hpp"
#include "jobs/run_and_commit.hpp"
#include "jobs/scan_output.hpp"
#include "jobs/volume_job.hpp"
#include "operators/operator.hpp"
#include "volumes/volume_reader.hpp"

namespace ctrecon {

ProjectJob::ProjectJob(const std::filesystem::path& volume, Scan like, Output output, ProjectOptions options)
    : volume_file_(volume),
      volume_(std::make_shared<const VolumeReader>(volume)),
      like_(std::move(like)),
      output_(std::move(output)),
      options_(std::move(options)),
      record_({.method = "project",
               .scan = like_,
               .grid = volume_->grid(),
               .options = values_of(options_.projector),
               .volume_file = volume,
               .volume_files = volume_->files()}) {}

JobOutline ProjectJob::outline() const {
  JobOutline outline = record_.outline_of(output_);
  outline.forward_updates = voxel_updates(like_, volume_->grid());
  outline.read_bytes = volume_->grid().size().prod() * kFloatBytes;
  outline.written_bytes = whole(like_.geometry().shape()).count() * kFloatBytes;
  return outline;
}

RunReport ProjectJob::run(const Stopwatch& stopwatch) const {
  const WarningLog log = record_.log(options_.projector.on_notice, output_);
  warn_as_made(volume_file_, warnings_in(describe_volume(volume_file_).settings), log);
  ScanOutput file(output_, record_, log);
  ProjectorOptions projector = options_.projector;
  projector.on_notice = log;
  Operator forward(OperatorKind::forward, volume_->grid(), like_.geometry(), projector);
  RawArraySink sink(file.file(), file.lay_out(ScanContents::of(like_)).frames);
  // This source only converts the stored voxels to float32.
  const CorrectedSource voxels(*volume_, volume_->grid().shape());
  return run_and_commit(
      stopwatch, [&] { return forward.runner().run(voxels, sink, options_.on_progress); },
      [&] { return file.commit(); });
}

RunReport project_to_file(const std::filesystem::path& volume, const Scan& like, const Output& output,
                          const ProjectOptions& options) {
  const Stopwatch stopwatch;
  return ProjectJob(volume, like, output, options).run(stopwatch);
}

}  // namespace ctrecon
