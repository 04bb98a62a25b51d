#pragma once

#include "base/notice.hpp"
#include "engine/head_start.hpp"
#include "jobs/metal_sink.hpp"
#include "operators/reconstruction.hpp"
#include "options/hounsfield.hpp"
#include "scan/coarse_voxels.hpp"
#include "scan/prepared_scan.hpp"

namespace ctrecon {

/// Runs FDK on a Scan. It checks the geometry before it reads any pixel, and prepares the scan while the devices
/// start. A compressed scan also begins to be decoded in that time.
class ScanReconstruction {
 public:
  /// `slices` are the ranges along z that run() will write. There must be at least one, and they must be in order.
  ScanReconstruction(const Scan& scan, const Grid& grid, const FdkOptions& options, std::vector<Range> slices)
      : slices_(std::move(slices)),
        reconstruction_(scan.geometry(), grid, options, {}, {}, /*opens_in_background=*/true),
        prepared_(scan, PreparedScan::For::fdk,
                  {.on_notice = options.on_notice,
                   .stop = stop_token(options.on_progress),
                   .rows = reconstruction_.rows(hull(slices_.front(), slices_.back())),
                   .host_memory = options.host_memory,
                   .metal_return = MetalReturn::in_voxels},
                  [&](std::shared_ptr<const Source> frames) { start_decoding(scan, options, std::move(frames)); }),
        grid_(grid),
        units_(hounsfield_rescaling(options.hounsfield).value_or(Rescaling{})),
        metal_(ScanContents::of(scan).metal()) {
    reconstruction_.normalize_by(prepared_.take_normalization());
    check_voxels_use_the_pixels(ScanContents::of(scan), grid, options.on_notice);
  }

  /// Returns the job that the planner would get for a reconstruction into a file. It reads no pixels.
  static Job job_for(const Scan& scan, const Grid& grid, const FdkOptions& options) {
    const ScanContents& contents = ScanContents::of(scan);
    const auto fdk = std::make_shared<FdkOperation>(scan.geometry(), grid, options);
    const Storage source = PreparedScan::storage_for(scan, PreparedScan::For::fdk);
    const Shape shape = scan.geometry().shape();
    const Table flats = contents.values.has_flat_images() ? Table(Shape{1, shape[1], shape[2]}) : Table();
    Job job{.operation = fdk, .source = fdk->resampled(source, shape, {{}, flats, flats})};
    fdk->has_flat_images = !flats.empty() && !job.source.stages;
    return job;
  }

  void check_devices() { reconstruction_.check_devices(prepared_.source()); }

  RunReport run(Sink& sink) {
    std::optional<MetalSink> with_metal;
    if (metal_) with_metal.emplace(sink, *metal_, grid_, reconstruction_.mask(), units_);
    RunReport report =
        reconstruction_.run(prepared_.source(), with_metal ? *with_metal : sink, slices_, head_start_.get());
    prepared_.notify_of_findings();
    return report;
  }

 private:
  /// Makes the head start if the job can gain from one, and may spend memory on it.
  void start_decoding(const Scan& scan, const FdkOptions& options, std::shared_ptr<const Source> frames);

  /// Returns a token that also ends a long preparation as soon as the device list turns out to be wrong.
  StopToken stop_token(const ProgressCallback& on_progress) {
    return StopToken([this, caller = StopToken::at_start(on_progress)] {
      reconstruction_.check_opening();
      return caller.stop_requested();
    });
  }

  std::vector<Range> slices_;
  Reconstruction reconstruction_;
  std::unique_ptr<HeadStart> head_start_;  ///< set while `prepared_` is being made, or null
  PreparedScan prepared_;
  Grid grid_;
  Rescaling units_;
  std::shared_ptr<const MetalModel> metal_;
};

}  // namespace ctrecon
