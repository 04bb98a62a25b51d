#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "fdk/normalization.hpp"
#include "io/frame_stack.hpp"
#include "io/scan_geometry.hpp"

namespace ctrecon {

/// A scan file as it is understood with the options. Building one reads no pixels.
struct ScanFile {
  /// Throws InputError if the frames are not usable. What else is wrong goes to `findings`.
  ScanFile(const hdf5::Reader& file, const ScanOptions& options);

  /// The normalization differs from pixel to pixel.
  bool has_flat_images() const { return flats || darks; }
  /// Every file that holds a part of the scan.
  std::vector<std::filesystem::path> files() const;
  /// Throws InputError if the frames, the flats or the darks cannot be used. Reads no pixels.
  void check_images() const;
  /// Checks the images, and reads the flats and darks. Only for a scan without problems.
  Normalization prepare(const NoticeCallback& on_notice) const;

  std::filesystem::path path;
  ScanFindings findings;
  std::shared_ptr<const FrameStack> frames;
  std::shared_ptr<const FrameStack> flats;  ///< null unless they are used
  std::shared_ptr<const FrameStack> darks;  ///< null unless they are used
  std::optional<Geometry> geometry;
  Values values = Values::line_integrals;
  std::optional<double> open_beam;
};

}  // namespace ctrecon
