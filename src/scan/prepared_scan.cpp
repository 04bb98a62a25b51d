#include "scan/prepared_scan.hpp"

#include "base/notice.hpp"
#include "devices/gpus.hpp"

namespace ctrecon {

PreparedScan::PreparedScan(const Scan& scan, For use, const Preparation& preparation)
    : on_notice_(preparation.on_notice), after_reading_(ScanContents::of(scan).after_reading) {
  const ScanContents& contents = ScanContents::of(scan);
  const RawScan& raw = contents.raw;
  contents.check_images(on_notice_);
  if (const std::optional<int> gpu = raw.frames->storage().gpu) cuda::wait_for_stream(*gpu, nullptr);
  frames_ = selected(raw.frames, raw.selection);
  Correction correction = prepare(raw, preparation);
  if (use == For::fdk && !raw.is_corrected_on_host()) {
    normalization_ = std::move(correction.normalization);
    return;
  }
  correction.repairs = use != For::linear_map || correction.normalization.take_log || raw.is_corrected_on_host();
  corrected_.emplace(*frames_, raw.selection.kept_shape(), std::move(correction));
}

void PreparedScan::notify_of_findings() const {
  after_reading_(on_notice_);
  if (corrected_) notify_of_non_finite(on_notice_, corrected_->non_finite_samples());
}

Storage PreparedScan::storage_for_fdk(const Scan& scan) {
  const RawScan& raw = ScanContents::of(scan).raw;
  const std::shared_ptr<const Source> frames = selected(raw.frames, raw.selection);
  if (!raw.is_corrected_on_host()) return frames->storage();
  const Framing& framing = raw.selection.framing;
  return CorrectedSource(*frames, raw.selection.kept_shape(),
                         {.bin_columns = framing.bin_columns, .bin_rows = framing.bin_rows})
      .storage();
}

}  // namespace ctrecon
