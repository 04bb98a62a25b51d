#pragma once

#include "base/json.hpp"
#include "ctrecon/scan_source.hpp"
#include "formats/stored_scan.hpp"

namespace ctrecon {

/// What a command knows that bears on measuring its scan.
struct Purpose {
  /// See ScanContents::request_id.
  std::string request_id{};
  /// A linear map must take any line integrals as they are, so none of their views is left out.
  bool is_linear_map = false;
  /// The record of the scan in an existing output, or null. A calibration that agrees with its axis adopts that
  /// axis to the last digit, so that the output is still this job's.
  Json earlier_record{};
};

/// The two steps of open_scan(). The first reads no pixels, so a command can stop after it if its job is done or
/// needs no frames.
class ScanOpening {
 public:
  /// Throws InputError if the files and the options do not describe a scan. `earlier` may be an opening of the same
  /// unchanged files. If its options differ only in ways that reading and surveying the frames does not depend on,
  /// neither is repeated.
  ScanOpening(const ScanSource& source, ScanOptions options, const ScanOpening* earlier = nullptr);

  /// Returns the scan as its files and the options describe it.
  const Scan& as_given() const { return as_given_.value(); }
  /// Returns whether measured() will calibrate the axis, find the motion or estimate a correction, which takes a
  /// while.
  bool has_estimates() const;
  /// Returns the scan with all that its frames have shown, such as the axis.
  Scan measured(const Purpose& purpose = {}) const;

 private:
  struct Files;

  /// It is empty for a scan in memory.
  const std::filesystem::path path_;
  const ScanOptions options_;
  /// Openings that read the files alike share this object.
  std::shared_ptr<Files> files_;
  std::optional<Scan> as_given_;
};

}  // namespace ctrecon
