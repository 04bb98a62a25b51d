#include "scan/prepared_scan.hpp"

#include "base/notice.hpp"
#include "devices/gpus.hpp"
#include "devices/host.hpp"
#include "scan/scan_checks.hpp"

namespace ctrecon {

PreparedScan::PreparedScan(const Scan& scan, For use, const Preparation& preparation)
    : scan_(scan), on_notice_(preparation.on_notice) {
  const ScanContents& contents = ScanContents::of(scan);
  check_before_reading(contents, on_notice_);
  if (const std::optional<int> gpu = contents.frames->storage().gpu) cuda::wait_for_stream(*gpu, nullptr);
  frames_ = selected(contents.frames, contents.selection);
  Correction correction = prepare(contents, preparation);
  if (use == For::fdk && !contents.is_corrected_on_host()) {
    normalization_ = std::move(correction.normalization);
    return;
  }
  correction.repairs =
      use != For::linear_map || correction.normalization.take_log || contents.is_corrected_on_host();
  corrected_.emplace(*frames_, contents.selection.kept_shape(), std::move(correction));
}

void PreparedScan::notify_of_findings() const {
  warn_of_zeros(ScanContents::of(scan_), on_notice_);
  if (corrected_) notify_of_non_finite(on_notice_, corrected_->non_finite_samples());
}

Storage PreparedScan::storage_for_fdk(const Scan& scan) {
  const ScanContents& contents = ScanContents::of(scan);
  const std::shared_ptr<const Source> frames = selected(contents.frames, contents.selection);
  if (!contents.is_corrected_on_host()) return frames->storage();
  const Framing& framing = contents.selection.framing;
  return CorrectedSource(*frames, contents.selection.kept_shape(),
                         {.bin_columns = framing.bin_columns, .bin_rows = framing.bin_rows})
      .storage();
}

Array read_line_integrals(const Scan& scan, const NoticeCallback& on_notice, const ProgressCallback& on_progress) {
  const PreparedScan prepared(scan, PreparedScan::For::solver, {on_notice, StopToken::at_start(on_progress)});
  check_host_holds(whole(scan.geometry().shape()).count(), "the scan");
  Array line_integrals = prepared.corrected().read_all(StopToken::at_start(on_progress));
  ScanContents::of(scan).file_states.check_unchanged();
  prepared.notify_of_findings();
  return line_integrals;
}

}  // namespace ctrecon
