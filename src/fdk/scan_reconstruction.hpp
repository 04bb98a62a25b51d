#pragma once

#include "fdk/reconstruction.hpp"
#include "io/prepared_scan.hpp"

namespace ctrecon {

/// FDK of a Scan. It checks the geometry before it reads any pixel, and prepares the scan while the devices start.
class ScanReconstruction {
 public:
  ScanReconstruction(const Scan& scan, const Grid& grid, const FdkOptions& options)
      : reconstruction_(scan.geometry(), grid, options, {}, {}, /*opens_in_background=*/true),
        prepared_(scan, PreparedScan::For::fdk,
                  {options.on_notice, may_go_on(options.on_progress), reconstruction_.rows()}) {
    reconstruction_.normalize_by(prepared_.take_normalization());
  }

  RunReport run(Sink& sink) {
    RunReport report = reconstruction_.run(prepared_.source(), sink);
    prepared_.notify_of_findings();
    return report;
  }

 private:
  /// A wrong device list ends a long preparation.
  ProgressCallback may_go_on(const ProgressCallback& on_progress) {
    return [this, &on_progress](double fraction) {
      reconstruction_.check_opening();
      return !on_progress || on_progress(fraction);
    };
  }

  Reconstruction reconstruction_;
  PreparedScan prepared_;
};

}  // namespace ctrecon
