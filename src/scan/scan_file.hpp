#pragma once

#include "scan/scan_geometry.hpp"
#include "scan/scan_values.hpp"

namespace ctrecon {

/// A scan of any format as it is understood with the options. Building one reads no pixels.
struct ScanFile {
  /// Throws InputError if the frames or the framing are not usable. What else is wrong goes to `findings`.
  ScanFile(const StoredScan& stored, const ScanOptions& options);

  /// Every file that holds a part of the scan.
  std::vector<std::filesystem::path> files() const;
  /// Throws InputError if the frames, the flats or the darks cannot be used. Reads no pixels.
  void check_images() const;
  /// The same for what the first and the last frame show.
  void check_pixels(const NoticeCallback& on_notice) const;
  /// After a job. Line integrals may be zeros, so such frames are not refused.
  void warn_of_zeros(const NoticeCallback& on_notice) const;

  ScanFindings findings;
  SharedFrames views;
  RawScan raw;
  ScanValues values;
  /// Of the selected and binned frames.
  ScanGeometry placed;

 private:
  SharedFrames watched_;  ///< the views before any is dropped
};

}  // namespace ctrecon
