#pragma once

#include "jobs/job_outline.hpp"
#include "jobs/job_record.hpp"

namespace ctrecon {

/// The command `convert`, which writes any scan as one HDF5 scan file.
class ConvertJob {
 public:
  ConvertJob(Scan scan, Output output)
      : scan_(std::move(scan)), output_(std::move(output)), record_({.method = "convert", .scan = scan_}) {}

  const JobRecord& record() const { return record_; }
  JobOutline outline() const;
  /// Returns whether the file holds counts or line integrals.
  Values run(const ConvertOptions& options) const;

 private:
  const Scan scan_;
  const Output output_;
  const JobRecord record_;
};

}  // namespace ctrecon
