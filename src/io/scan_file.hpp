#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "corrections/preparation.hpp"
#include "io/frame_stack.hpp"
#include "io/scan_geometry.hpp"

namespace ctrecon {

/// A scan file as it is understood with the options. Building one reads no pixels.
struct ScanFile {
  /// Throws InputError if the frames or the framing are not usable. What else is wrong goes to `findings`.
  ScanFile(const hdf5::Reader& file, const ScanOptions& options);

  /// Every file that holds a part of the scan.
  std::vector<std::filesystem::path> files() const;
  /// Throws InputError if the frames, the flats or the darks cannot be used. Reads no pixels.
  void check_images() const;
  /// A contiguous dataset does not record how far it was written; the rest reads as zeros.
  void check_last_frame(const NoticeCallback& on_notice) const;

  std::filesystem::path path;
  ScanFindings findings;
  std::shared_ptr<const FrameStack> frames;
  std::shared_ptr<const FrameStack> flats;  ///< null unless they are used
  std::shared_ptr<const FrameStack> darks;  ///< null unless they are used
  std::optional<Geometry> geometry;
  RawScan raw;
};

}  // namespace ctrecon
