#pragma once

#include "base/json.hpp"
#include "ctrecon/scan_calibration.hpp"

namespace ctrecon {

struct RecordedCalibration {
  ScanCalibration found;
  /// The record of the scan with its estimated corrections. It is empty if none was estimated.
  Json record = Json::object();
};

/// The command `calibrate`. It works as calibrate_scan() does.
RecordedCalibration run_calibration(const ScanSource& source, ScanOptions options);

}  // namespace ctrecon
