#include <fmt/core.h>

#include "base/tasks.hpp"
#include "engine/read_blocks.hpp"
#include "formats/scan_writer.hpp"
#include "jobs/job_outlines.hpp"
#include "jobs/records.hpp"
#include "scan/prepared_scan.hpp"
#include "volumes/volume_writer.hpp"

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

/// Turned and cropped as the frames are.
Stack framed(const Stack& stack, const Selection& frames) {
  if (!stack.images) return {};
  Selection own = frames.uncropped(stack.count);
  own.kept.x = frames.kept.x;
  own.kept.y = frames.kept.y;
  return {selected(stack.images, own), stack.count};
}

ScanImages::Stack described(const Stack& stack) {
  return stack.images ? ScanImages::Stack{stack.count, stack.images->storage().type} : ScanImages::Stack{};
}

/// The level of an open beam becomes one even flat.
void write_counts(const ScanContents& contents, const PendingFile& file, const Json& record,
                  const ConvertOptions& options) {
  const RawScan& raw = contents.raw;
  contents.check_images(options.on_notice);
  const Stack flats = framed(raw.flats, raw.selection);
  const Stack darks = framed(raw.darks, raw.selection);
  const ScanArrays arrays = lay_out_scan(
      file, contents.geometry, contents.orbit,
      {raw.frames->storage().type, flats.images ? described(flats) : ScanImages::Stack{1}, described(darks)},
      record);
  if (flats.images) {
    copy_images(*flats.images, file.file(), *arrays.flats);
  } else {
    const Box all = whole(arrays.flats->shape);
    const std::vector<float> level(all.x.size(), static_cast<float>(raw.open_beam.value_or(1)));
    for (const Range row : cut(all.y, 1)) arrays.flats->write(file.file(), {all.x, row, all.z}, level.data());
  }
  if (darks.images) copy_images(*darks.images, file.file(), *arrays.darks);
  copy_images(*selected(raw.frames, raw.selection), file.file(), arrays.frames, options.on_progress);
}

}  // namespace

Values convert_scan(const Scan& scan, const Output& output, const ConvertOptions& options) {
  if (format_of(output.path) != VolumeFormat::hdf5)
    throw InputError(
        fmt::format("a scan file is HDF5; in place of {}, give it a name that ends in .h5", output.path.string()));
  const ScanContents& contents = ScanContents::of(scan);
  const RawScan& raw = contents.raw;
  PendingFile file(output, contents.files);
  const Json record = identity_of(scan).signed_record(convert_record(contents.record));
  const bool keeps_counts = raw.values != Values::line_integrals && !raw.is_corrected_on_host() &&
                            !raw.corrections.find_open_beam && !raw.corrections.open_beam_region;
  if (keeps_counts) {
    write_counts(contents, file, record, options);
  } else {
    const PreparedScan prepared(scan, PreparedScan::For::linear_map,
                                {options.on_notice, StopToken::at_start(options.on_progress)});
    const ScanArrays arrays = lay_out_scan(file, contents.geometry, contents.orbit, {}, record);
    copy_images(prepared.source(), file.file(), arrays.frames, options.on_progress);
    prepared.notify_of_findings();
  }
  file.commit();
  return keeps_counts ? Values::counts : Values::line_integrals;
}

}  // namespace ctrecon
