#include "jobs/convert_job.hpp"

#include <fmt/core.h>

#include "base/tasks.hpp"
#include "engine/read_blocks.hpp"
#include "jobs/scan_output.hpp"
#include "scan/prepared_scan.hpp"
#include "scan/scan_checks.hpp"
#include "volumes/volume_format.hpp"

namespace ctrecon {
namespace {

void copy_images(const Source& source, const PosixFile& file, const RawArray& array,
                 const ProgressCallback& on_progress = {}) {
  const std::vector<Box> blocks = blocks_to_read(source, whole(array.shape));
  run_tasks(std::ssize(blocks), source.storage().parallel ? kTransferThreads : 1, on_progress, [&](Index i) {
    std::vector<std::byte> samples(blocks[i].count() * array.element_bytes);
    source.read(blocks[i], samples.data());
    array.write(file, blocks[i], samples.data());
  });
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
  if (flats) {
    copy_images(*flats, file.file(), *arrays.flats);
  } else {
    const Box all = whole(arrays.flats->shape);
    const std::vector<float> level(all.x.size(), static_cast<float>(values.open_beam.value_or(1)));
    for (const Range row : cut(all.y, 1)) arrays.flats->write(file.file(), {all.x, row, all.z}, level.data());
  }
  if (darks) copy_images(*darks, file.file(), *arrays.darks);
  copy_images(*selected(scan.frames, scan.selection), file.file(), arrays.frames, options.on_progress);
}

}  // namespace

JobOutline ConvertJob::outline() const {
  check_before_reading(ScanContents::of(scan_), [](std::string_view /*notice*/) {});
  JobOutline outline = record_.outline_of(output_);
  outline.read_bytes = outline.written_bytes = stored_bytes(scan_);
  return outline;
}

Values ConvertJob::run(const ConvertOptions& options) const {
  if (!format_of(output_.path).is_scan_output) {
    const FormatWords formats = scan_output_formats();
    throw InputError(fmt::format("a scan file is {}; in place of {}, give it a name that ends in {}", formats.names,
                                 output_.path.string(), formats.endings));
  }
  const ScanContents& contents = ScanContents::of(scan_);
  const WarningLog log = record_.log(options.on_notice, output_);
  ScanOutput file(output_, record_, log);
  // Even a correction that only measures the open beam would be lost in a file of counts.
  const bool has_corrections =
      std::ranges::any_of(values_of(ScanOptions{.corrections = contents.corrections}), &OptionValue::is_set);
  const bool keeps_counts =
      contents.values.kind != Values::line_integrals && !contents.is_corrected_on_host() && !has_corrections;
  if (keeps_counts) {
    write_counts(contents, file, {log, options.on_progress});
  } else {
    const PreparedScan prepared(scan_, PreparedScan::For::linear_map,
                                {log, StopToken::at_start(log.checking(options.on_progress))});
    const ScanArrays arrays = file.lay_out(contents);
    copy_images(prepared.source(), file.file(), arrays.frames, options.on_progress);
    prepared.notify_of_findings();
  }
  file.commit();
  return keeps_counts ? Values::counts : Values::line_integrals;
}

Values convert_scan(const Scan& scan, const Output& output, const ConvertOptions& options) {
  return ConvertJob(scan, output).run(options);
}

}  // namespace ctrecon
