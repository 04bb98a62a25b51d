#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "corrections/preparation.hpp"
#include "ctrecon/errors.hpp"

namespace ctrecon {

/// What stands behind a Scan, whatever its format.
struct ScanContents {
  /// Of the selected and binned frames.
  Geometry geometry;
  /// What it was made from, if not from vectors.
  std::optional<CircularOrbit> orbit{};
  RawScan raw;
  /// Throws InputError if the frames, the flats or the darks cannot be read.
  std::function<void(const NoticeCallback&)> check_images = [](const NoticeCallback&) {};
  /// Tells of what showed only as the frames were read.
  std::function<void(const NoticeCallback&)> after_reading = [](const NoticeCallback&) {};
  /// The files that hold the scan, which no output may replace. Empty for a scan in memory.
  std::vector<std::filesystem::path> files{};
  /// Every resolved setting of the scan, as a JSON object.
  Json record = Json::object();
  /// The same without the names of folders, and with a digest of the angles or vectors.
  Json facts = Json::object();
  /// Each comes from a scanner's own file, whose signs nobody has confirmed.
  bool axis_is_unconfirmed = false;
  bool direction_is_unconfirmed = false;

  const CircularOrbit& orbit_to_calibrate() const {
    if (!orbit) throw InputError("this scan is given as vectors, which have no center column or roll to find");
    return *orbit;
  }

  static const ScanContents& of(const Scan& scan) { return *scan.contents_; }
  static Scan wrap(ScanContents contents) { return Scan(std::make_shared<ScanContents>(std::move(contents))); }
};

}  // namespace ctrecon
