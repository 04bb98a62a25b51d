#pragma once

#include <functional>

#include "ctrecon/scan.hpp"
#include "files/frames.hpp"
#include "formats/header_pixels.hpp"
#include "formats/stored_values.hpp"

namespace ctrecon {

/// Everything that a scan's files say about it, in a form that all formats share. No option has overridden it yet.
struct StoredScan {
  /// Opens flats or darks on demand, so that unused ones cannot cause an error. It is empty if the scan has none.
  using LazyFrames = std::function<SharedFrames()>;

  /// The name of the format, such as "NXtomo".
  std::string format{};
  SharedFrames frames{};
  /// The indices of the frames that are views, if some frames are not. The angles may then be listed either per
  /// view or per frame.
  std::optional<std::vector<Index>> views{};
  LazyFrames flats{};
  LazyFrames darks{};
  /// Completes the message about missing flats, such as "in /exchange/data_white".
  std::string where_flats_belong{};
  /// The flats and darks were chosen by their file names alone, so the user is told which were taken.
  bool flats_were_guessed = false;
  Stored<double> open_beam{};
  /// The exposure time of the views in seconds, if the file states it. Flats that state another are scaled to it.
  std::optional<double> exposure{};
  /// What the samples are, if the file states it.
  std::optional<Values> values{};

  /// The scanner's own polynomial against beam hardening, in the form of Corrections::beam_hardening.
  Stored<std::vector<double>> beam_hardening{};

  Stored<Beam> beam{};
  StoredOrbit orbit{};
  Stored<std::vector<View>> vectors{};
  /// The radius of a cylindrical detector that `vectors` describe.
  Stored<double> detector_radius{};
  /// Is set if the frames have a header that completes an RTK geometry.
  std::optional<HeaderPixels> header_pixels{};
  /// The scan comes from a scanner's own file. Its orbit then describes the images as they are stored, before any
  /// transposition or flips, and its sign conventions are unconfirmed.
  bool is_from_vendor = false;

  /// The scan's files other than those that `frames` reports.
  std::vector<std::filesystem::path> files{};
  std::vector<std::string> warnings{};
  std::vector<std::string> notices{};
};

/// Selects the views' values from a list with one value per stored frame. A list of any other length is returned
/// unchanged.
inline std::vector<double> of_views(std::vector<double> values, const StoredScan& scan) {
  if (!scan.views || scan.views->empty() || std::ssize(values) != scan.frames->shape()[0]) return values;
  for (std::size_t i = 0; i < scan.views->size(); ++i) values[i] = values[(*scan.views)[i]];
  values.resize(scan.views->size());
  return values;
}

}  // namespace ctrecon
