#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/box.hpp"
#include "formats/connected_scans.hpp"
#include "formats/stored_values.hpp"
#include "formats/text/ini.hpp"

namespace ctrecon {

/// The contents of a scanner's own text file. Parsing one opens no other file.
struct VendorFile {
  /// The images are named prefix + number + ending.
  struct Images {
    std::string prefix{};
    Index digits = 4;
    Index first = 0;
    std::string folder{};  ///< as the file spells it; empty if the images lie beside the file
  };

  std::string format{};
  Shape shape{};
  Images images{};
  /// The orbit refers to the images as they are stored, before any flips.
  StoredOrbit orbit{};
  Stored<double> open_beam{};
  /// See StoredScan::beam_hardening.
  Stored<std::vector<double>> beam_hardening{};
  /// The scanner may write files with values for each view, named by this file's stem and one of these endings.
  /// They are not applied, so the user is warned of them.
  std::vector<std::string> sidecars{};
  /// Completes the advice to take the angles from such a file.
  std::string sidecar_advice{};
  std::vector<std::string> warnings{};
};

// Each parser throws InputError if the file does not give the number, size and names of the images. `stem` is the
// file's name without its extension.

VendorFile parse_nikon(const Ini& ini, const std::string& stem);
/// `images` are the names of the images beside the log.
VendorFile parse_skyscan(const Ini& ini, const std::string& stem, std::optional<Index> sub_scan,
                         const std::vector<std::string>& images = {});
VendorFile parse_phoenix(const Ini& ini, const std::string& stem);

bool is_skyscan_log(const Ini& ini);
/// Returns the sub-scans of a log, without their distance. A log of a single scan has none.
ConnectedScans skyscan_connected_scans(const Ini& ini, const std::string& stem);
/// Returns the height of the stage in mm, if the log gives it.
std::optional<double> skyscan_stage_height(const Ini& ini);
/// Returns the name of a sub-scan. Sub-scan 1 of the log "bone" or "bone~00" is "bone~01".
std::string skyscan_sub_scan_name(const std::string& stem, Index sub_scan);

/// Reads values from a scanner's file and adds warnings to a VendorFile. All three parsers use it.
class VendorReader {
 public:
  VendorReader(const Ini& ini, VendorFile& file) : ini_(ini), file_(file) {}

  /// Reads a number of views or pixels, which must be present.
  Index count(const Ini::Key& key) const;
  /// Reads a number and passes it through `convert`, which may read further keys. The result is absent if the key
  /// is missing.
  Stored<double> value(const Ini::Key& key, const std::function<double(double)>& convert) const;
  Stored<double> value(const Ini::Key& key, double factor = 1) const;
  /// Returns the angle start + i x step for each view i. `start_and_step` reads both numbers, and `key` is the one
  /// that messages name as their source.
  Stored<StoredAngles> angles(const Ini::Key& key,
                              const std::function<std::pair<double, double>()>& start_and_step) const;
  /// Returns true if the key is present with a value other than `neutral`. The words off, no and false also count
  /// as neutral.
  bool is_active(const Ini::Key& key, double neutral = 0) const;
  /// Warns that the key is not applied, unless it is missing or neutral.
  void not_applied(const Ini::Key& key, const std::string& advice = {}, double neutral = 0);
  /// Warns if two figures for the pixel size differ by more than 0.5%.
  void cross_check(const Stored<double>& used, const Stored<double>& other);

 private:
  const Ini& ini_;
  VendorFile& file_;
};

}  // namespace ctrecon
