#pragma once

#include "ctrecon/scan.hpp"
#include "formats/stored_scan.hpp"

namespace ctrecon {

/// The two steps of open_scan(). The first reads no pixels, so a command can stop after it if its job is done or
/// needs no frames.
class ScanOpening {
 public:
  /// Throws InputError if the files and the options do not describe a scan.
  ScanOpening(std::filesystem::path path, ScanOptions options);

  /// Returns the scan as its files and the options describe it.
  const Scan& as_given() const { return as_given_.value(); }
  /// Returns the scan with all that its frames have shown, such as the axis. See ScanContents for `request_id`.
  Scan measured(const std::string& request_id = {}) const;

 private:
  const std::filesystem::path path_;
  const ScanOptions options_;
  StoredScan stored_;
  std::optional<Scan> as_given_;
};

}  // namespace ctrecon
