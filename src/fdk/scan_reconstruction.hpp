#pragma once

#include "fdk/reconstruction.hpp"
#include "io/prepared_scan.hpp"

namespace ctrecon {

/// FDK of a Scan. It checks the geometry and the devices before it reads any pixel.
class ScanReconstruction {
 public:
  ScanReconstruction(const Scan& scan, const Grid& grid, const FdkOptions& options)
      : reconstruction_(scan.geometry(), grid, options),
        prepared_(scan, PreparedScan::For::fdk, {options.on_notice, options.on_progress, reconstruction_.rows()}) {
    reconstruction_.normalize_by(prepared_.take_normalization());
  }

  RunReport run(Sink& sink) {
    RunReport report = reconstruction_.run(prepared_.source(), sink);
    prepared_.notify_of_findings();
    return report;
  }

 private:
  Reconstruction reconstruction_;
  PreparedScan prepared_;
};

}  // namespace ctrecon
