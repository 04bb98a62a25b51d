#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "ctrecon/scan.hpp"
#include "engine/streams.hpp"
#include "fdk/normalization.hpp"

namespace ctrecon {

/// What stands behind a Scan, whatever its format.
struct ScanContents {
  Geometry geometry;
  /// What the geometry was made from, if not from vectors.
  std::optional<CircularOrbit> orbit{};
  std::shared_ptr<const Source> frames;
  /// The normalization will hold a dark and a gain image.
  bool has_flat_images = false;
  /// Checks that the frames can be read, and reads the flats and darks. Throws InputError.
  std::function<Normalization(const NoticeCallback&)> prepare;
  /// The files that hold the scan, which no output may replace. Empty for a scan in memory.
  std::vector<std::filesystem::path> files{};
  /// Every resolved setting of the scan, as a JSON object.
  std::string settings_json = "{}";

  static const ScanContents& of(const Scan& scan) { return *scan.contents_; }
  static Scan wrap(ScanContents contents) { return Scan(std::make_shared<ScanContents>(std::move(contents))); }
};

}  // namespace ctrecon
