#pragma once

#include <functional>

#include "ctrecon/scan.hpp"
#include "files/frames.hpp"
#include "formats/stored_values.hpp"

namespace ctrecon {

/// What a format hands over: all that its files say, before any flag overrides it.
struct StoredScan {
  /// Flats and darks are opened only if they are used. Empty if there are none.
  using LazyFrames = std::function<SharedFrames()>;

  /// Such as "NXtomo".
  std::string format{};
  SharedFrames frames{};
  /// Which of them are views, if not all are. Angles may then be given for either.
  std::optional<std::vector<Index>> views{};
  LazyFrames flats{};
  LazyFrames darks{};
  /// Such as "in /exchange/data_white".
  std::string where_flats_belong{};
  /// Their names alone chose them, so the user is told.
  bool flats_were_guessed = false;
  Stored<double> open_beam{};
  /// If the file says.
  std::optional<Values> values{};

  Stored<Beam> beam{};
  StoredOrbit orbit{};
  Stored<std::vector<View>> vectors{};
  /// A scanner's own file: its orbit describes the images as they are stored, and its signs are unconfirmed.
  bool is_from_vendor = false;

  /// Beside those that hold pixels.
  std::vector<std::filesystem::path> files{};
  std::vector<std::string> warnings{};
};

/// Those of its views, if there is one for each stored frame. Else all.
inline std::vector<double> of_views(std::vector<double> values, const StoredScan& scan) {
  if (!scan.views || scan.views->empty() || std::ssize(values) != scan.frames->shape()[0]) return values;
  for (std::size_t i = 0; i < scan.views->size(); ++i) values[i] = values[(*scan.views)[i]];
  values.resize(scan.views->size());
  return values;
}

}  // namespace ctrecon
