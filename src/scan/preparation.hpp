#pragma once

// The pass before a job's main loop. It reads the flats, the darks and a sample of the frames, and turns the
// options into the numbers of a Correction.

#include "base/stop_token.hpp"
#include "corrections/correction.hpp"
#include "scan/scan_contents.hpp"

namespace ctrecon {

struct Preparation {
  NoticeCallback on_notice{};
  StopToken stop{};
  /// The binned detector rows that the job will read. By default it reads all rows.
  std::optional<Range> rows{};
  /// The job's cap on host buffers in bytes, or 0 to use the cap with which the scan was opened.
  Index host_memory = 0;
  /// Whether the job reconstructs the object, and so needs all of it within the detector.
  bool reconstructs = true;
};

/// Throws InputError if a correction has a value out of range, or cannot apply to this scan. It reads no pixels.
void check_corrections(const ScanContents& scan);

/// Returns the correction for the selected frames.
Correction prepare(const ScanContents& scan, const Preparation& preparation);

}  // namespace ctrecon
