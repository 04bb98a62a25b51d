#pragma once

#include "operators/reconstruction.hpp"
#include "scan/coarse_voxels.hpp"
#include "scan/prepared_scan.hpp"

namespace ctrecon {

/// Runs FDK on a Scan. It checks the geometry before it reads any pixel, and prepares the scan while the devices
/// start.
class ScanReconstruction {
 public:
  /// `slices` are the ranges along z that run() will write. There must be at least one, and they must be in order.
  ScanReconstruction(const Scan& scan, const Grid& grid, const FdkOptions& options, std::vector<Range> slices)
      : slices_(std::move(slices)),
        reconstruction_(scan.geometry(), grid, options, {}, {}, /*opens_in_background=*/true),
        prepared_(scan, PreparedScan::For::fdk,
                  {options.on_notice, stop_token(options.on_progress),
                   reconstruction_.rows(hull(slices_.front(), slices_.back())), options.host_memory}) {
    reconstruction_.normalize_by(prepared_.take_normalization());
    check_voxels_use_the_pixels(ScanContents::of(scan), grid, options.on_notice);
  }

  /// Returns the job that the planner would get for a reconstruction into a file. It reads no pixels.
  static Job job_for(const Scan& scan, const Grid& grid, const FdkOptions& options) {
    const ScanContents& contents = ScanContents::of(scan);
    const auto fdk = std::make_shared<FdkOperation>(scan.geometry(), grid, options);
    const Storage source = PreparedScan::storage_for(scan, PreparedScan::For::fdk);
    fdk->has_flat_images = contents.values.has_flat_images() && !source.stages;
    return {.operation = fdk, .source = source};
  }

  void check_devices() { reconstruction_.check_devices(prepared_.source()); }

  RunReport run(Sink& sink) {
    RunReport report = reconstruction_.run(prepared_.source(), sink, slices_);
    prepared_.notify_of_findings();
    return report;
  }

 private:
  /// Returns a token that also ends a long preparation as soon as the device list turns out to be wrong.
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
