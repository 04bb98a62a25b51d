#include "jobs/convert_job.hpp"

#include <fmt/core.h>

#include "base/notice.hpp"
#include "base/tasks.hpp"
#include "devices/host.hpp"
#include "engine/read_blocks.hpp"
#include "formats/frames_description.hpp"
#include "formats/tiff_frames.hpp"
#include "jobs/scan_output.hpp"
#include "scan/prepared_scan.hpp"
#include "scan/scan_checks.hpp"
#include "volumes/volume_format.hpp"

namespace ctrecon {
namespace {

/// Reads all of a source on several threads, and passes each block of samples to `write`.
void copy_blocks(const Source& source, const Shape& shape, const ConvertOptions& options,
                 const std::function<void(const Box&, const void*)>& write) {
  const Storage storage = source.storage();
  const std::vector<Box> blocks = blocks_to_read(source, whole(shape));
  const Index sample_bytes = size_of(storage.type);
  const Index threads = threads_within(host_budget(options.host_memory, host_device()) - storage.host_bytes,
                                       blocks.front().count() * sample_bytes + storage.thread_bytes);
  run_tasks(std::ssize(blocks), storage.parallel ? threads : 1, options.on_progress, [&](Index i) {
    std::vector<std::byte> samples(blocks[i].count() * sample_bytes);
    source.read(blocks[i], samples.data());
    write(blocks[i], samples.data());
  });
}

void copy_images(const Source& source, const PosixFile& file, const RawArray& array,
                 const ConvertOptions& options) {
  copy_blocks(source, array.shape, options,
              [&](const Box& block, const void* samples) { array.write(file, block, samples); });
}

Preparation preparation_for(const WarningLog& log, const ConvertOptions& options) {
  return {.on_notice = log,
          .stop = StopToken::at_start(log.checking(options.on_progress)),
          .host_memory = options.host_memory};
}

/// Returns flats or darks that are turned and cropped as the frames are, or null if there are none.
std::shared_ptr<const Source> framed(const SharedFrames& images, const Selection& frames) {
  if (!images) return nullptr;
  Selection own = frames.uncropped(images->shape()[0]);
  own.kept.x = frames.kept.x;
  own.kept.y = frames.kept.y;
  return selected(images, own);
}

ScanImages::Stack described(const SharedFrames& images) {
  return images ? ScanImages::Stack{images->shape()[0], images->storage().type} : ScanImages::Stack{};
}

/// Writes the stored counts with their flats and darks. An open beam that is a single number becomes one uniform
/// flat.
void write_counts(const ScanContents& scan, ScanOutput& file, const ConvertOptions& options) {
  check_before_reading(scan, options.on_notice);
  const ScanValues& values = scan.values;
  const std::shared_ptr<const Source> flats = framed(values.flats, scan.selection);
  const std::shared_ptr<const Source> darks = framed(values.darks, scan.selection);
  const ScanArrays arrays =
      file.lay_out(scan, {scan.frames->storage().type, flats ? described(values.flats) : ScanImages::Stack{1},
                          described(values.darks)});
  const ConvertOptions unreported{.host_memory = options.host_memory};
  if (flats) {
    copy_images(*flats, file.file(), *arrays.flats, unreported);
  } else {
    const Box all = whole(arrays.flats->shape);
    const std::vector<float> level(all.x.size(), static_cast<float>(values.open_beam.value_or(1)));
    for (const Range row : cut(all.y, 1)) arrays.flats->write(file.file(), {all.x, row, all.z}, level.data());
  }
  if (darks) copy_images(*darks, file.file(), *arrays.darks, unreported);
  copy_images(*selected(scan.frames, scan.selection), file.file(), arrays.frames, options);
}

}  // namespace

VolumeTarget scan_target(const Output& output) {
  const VolumeFormat* const frames = tiff_frames_named_by(output.path);
  const VolumeFormat& format = frames != nullptr ? *frames : format_of(output.path);
  if (format.is_scan_output) return {output, format};
  throw InputError(fmt::format(
      "a scan is not written as {}; in place of {}, give it a name that ends in .h5, or in .tif or / for TIFF",
      format.name, output.path.string()));
}

void ConvertJob::write_tiff_frames(const ConvertOptions& options) const {
  const ScanContents& contents = ScanContents::of(scan_);
  const Geometry& geometry = scan_.geometry();
  const WarningLog log = record_.log(options.on_notice, output_);
  log.check_strict();
  occupy_closed_standard_streams();
  const std::unique_ptr<TiffFramesWriter> frames = make_tiff_frames_writer(output_, record_.inputs());
  // Only the vectors hold the shifts of single views.
  const std::optional<CircularOrbit> orbit = contents.shifts.empty() ? contents.orbit : std::nullopt;
  const auto description = [&] {
    log.check_strict();
    return describe_frames(geometry, orbit, with_warnings(record_.json(), log.warnings()));
  };
  // Other programs expect finite values, so the frames are repaired even if they are stored as line integrals.
  const PreparedScan prepared(scan_, PreparedScan::For::solver, preparation_for(log, options));
  frames->lay_out(geometry.shape(), description());
  copy_blocks(prepared.corrected(), geometry.shape(), options, [&](const Box& block, const void* values) {
    frames->write(block, static_cast<const float*>(values));
  });
  prepared.notify_of_findings();
  record_.check_inputs();
  frames->commit(description());
}

JobOutline ConvertJob::outline() const {
  check_before_reading(ScanContents::of(scan_), drop_notice);
  JobOutline outline = record_.outline_of(output_);
  outline.read_bytes = outline.written_bytes = stored_bytes(scan_);
  if (tiff_frames_named_by(output_.path) != nullptr)
    outline.written_bytes = whole(scan_.geometry().shape()).count() * kFloatBytes;
  return outline;
}

Values ConvertJob::run(const ConvertOptions& options) const {
  if (tiff_frames_named_by(output_.path) != nullptr) {
    write_tiff_frames(options);
    return Values::line_integrals;
  }
  const ScanContents& contents = ScanContents::of(scan_);
  const WarningLog log = record_.log(options.on_notice, output_);
  ScanOutput file(output_, record_, log);
  // Even a correction that only measures the open beam would be lost in a file of counts.
  const bool measures_beam = contents.corrections.find_open_beam || contents.corrections.open_beam_region;
  const bool keeps_counts =
      contents.values.kind != Values::line_integrals && !contents.is_corrected() && !measures_beam;
  if (keeps_counts) {
    write_counts(contents, file, {log, options.on_progress, options.host_memory});
  } else {
    const PreparedScan prepared(scan_, PreparedScan::For::linear_map, preparation_for(log, options));
    const ScanArrays arrays = file.lay_out(contents);
    copy_images(prepared.corrected(), file.file(), arrays.frames, options);
    prepared.notify_of_findings();
  }
  file.commit();
  return keeps_counts ? Values::counts : Values::line_integrals;
}

Values convert_scan(const Scan& scan, const Output& output, const ConvertOptions& options) {
  return ConvertJob(scan, output).run(options);
}

}  // namespace ctrecon
