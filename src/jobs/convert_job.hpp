#pragma once

#include "jobs/job_outline.hpp"
#include "jobs/job_record.hpp"

namespace ctrecon {

/// Returns the output of a scan with the row that finds its record. Throws InputError if the name asks for a format
/// that only holds volumes.
VolumeTarget scan_target(const Output& output);

/// The command `convert` for a scan, which it writes as one HDF5 scan file, or as line integrals in TIFF.
class ConvertJob {
 public:
  ConvertJob(Scan scan, const Output& output)
      : scan_(std::move(scan)), output_(scan_target(output)), record_({.method = "convert", .scan = scan_}) {}

  const JobRecord& record() const { return record_; }
  JobOutline outline() const;
  /// Returns whether the file holds counts or line integrals.
  Values run(const ConvertOptions& options) const;

 private:
  void write_tiff_frames(const ConvertOptions& options) const;

  const Scan scan_;
  const VolumeTarget output_;
  const JobRecord record_;
};

}  // namespace ctrecon
