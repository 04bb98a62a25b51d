#pragma once

#include "base/standard_streams.hpp"
#include "formats/scan_writer.hpp"
#include "jobs/job_record.hpp"
#include "volumes/hdf5_record.hpp"

namespace ctrecon {

/// The scan file that a job writes, with the job's record and warnings. If the log is strict, each function throws
/// InputError for any warning.
class ScanOutput {
 public:
  /// Locks the output's name. `record` must outlive this object.
  ScanOutput(const Output& output, const JobRecord& record, WarningLog log)
      : record_(record), log_(std::move(log)) {
    log_.check_strict();
    occupy_closed_standard_streams();
    file_.emplace(output, record.inputs());
  }

  const PosixFile& file() const { return file_->file(); }

  /// Writes everything except for the images, and returns where those go. The geometry is that of `scan`.
  ScanArrays lay_out(const ScanContents& scan, const ScanImages& images = {}) {
    log_.check_strict();
    stored_ = log_.warnings();
    return lay_out_scan(*file_, *scan.geometry, scan.orbit, images, with_warnings(record_.json(), stored_),
                        scan.shifts);
  }

  /// Gives the file its final name, unless an input has changed. Returns the seconds spent waiting for the disk.
  double commit() {
    record_.check_inputs();
    log_.check_strict();
    if (log_.warnings() != stored_)
      replace_hdf5_record(file_->path(), with_warnings(record_.json(), log_.warnings()));
    return file_->commit();
  }

 private:
  const JobRecord& record_;
  const WarningLog log_;
  std::optional<PendingFile> file_;
  Warnings stored_;
};

}  // namespace ctrecon
