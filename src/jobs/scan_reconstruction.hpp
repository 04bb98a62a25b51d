#pragma once

#include "operators/reconstruction.hpp"
#include "scan/prepared_scan.hpp"

namespace ctrecon {

/// FDK of a Scan. It checks the geometry before it reads any pixel, and prepares the scan while the devices start.
class ScanReconstruction {
 public:
  /// It will write those slices. They are in order, and there are some.
  ScanReconstruction(const Scan& scan, const Grid& grid, const FdkOptions& options, std::vector<Range> slices)
      : slices_(std::move(slices)),
        reconstruction_(scan.geometry(), grid, options, {}, {}, /*opens_in_background=*/true),
        prepared_(scan, PreparedScan::For::fdk,
                  {options.on_notice, stop_token(options.on_progress),
                   reconstruction_.rows(hull(slices_.front(), slices_.back()))}) {
    reconstruction_.normalize_by(prepared_.take_normalization());
  }

  /// What it would plan into a file. It reads no pixels.
  static Job job_for(const Scan& scan, const Grid& grid, const FdkOptions& options) {
    const RawScan& raw = ScanContents::of(scan).raw;
    Job job = FdkTables(scan.geometry(), grid, options).job;
    job.source = PreparedScan::storage_for_fdk(scan);
    job.has_flat_images = raw.has_flat_images() && !raw.is_corrected_on_host();
    return job;
  }

  void check_devices() { reconstruction_.check_devices(prepared_.source()); }

  RunReport run(Sink& sink) {
    RunReport report = reconstruction_.run(prepared_.source(), sink, slices_);
    prepared_.notify_of_findings();
    return report;
  }

 private:
  /// A wrong device list ends a long preparation.
  StopToken stop_token(const ProgressCallback& on_progress) {
    return StopToken([this, caller = StopToken::at_start(on_progress)] {
      reconstruction_.check_opening();
      return caller.stop_requested();
    });
  }

  std::vector<Range> slices_;
  Reconstruction reconstruction_;
  PreparedScan prepared_;
};

}  // namespace ctrecon
