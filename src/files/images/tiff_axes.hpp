#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/box.hpp"

namespace ctrecon {

/// How the pages of a TIFF file are arranged, according to its ImageDescription tag.
struct TiffAxes {
  struct Axis {
    std::string_view name;  ///< in the plural, such as "channels"; empty if the file gives none
    Index size;
  };

  /// Understands the descriptions of ImageJ, OME and tifffile. Any other has no axes. `page_samples` is the number
  /// of samples in one page.
  TiffAxes(std::string_view description, Index page_samples);

  /// Returns true if that many pages cannot all lie along one axis. An OME description covers a whole set of files,
  /// of which the pages may be one channel.
  bool are_mixed_in(Index pages) const;
  bool has_channels() const;
  /// Returns text such as "2 channels x 360 time points".
  std::string text() const;

  /// The axes across the pages that are longer than 1.
  std::vector<Axis> axes;
  /// The number of images in a file that may have tags for only the first of them, or else 0.
  Index declared_images = 0;
};

}  // namespace ctrecon
