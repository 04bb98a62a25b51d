#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "base/box.hpp"
#include "formats/stored_values.hpp"
#include "formats/text/ini.hpp"

namespace ctrecon {

/// What a scanner's own text file says. Reading one touches no other file.
struct VendorFile {
  /// The images are named prefix + number + ending.
  struct Images {
    std::string prefix{};
    Index digits = 4;
    Index first = 0;
    std::string folder{};  ///< as the file spells it; empty if they lie beside it
  };

  std::string format{};
  Shape shape{};
  Images images{};
  /// It describes the images as they are stored.
  StoredOrbit orbit{};
  Stored<double> open_beam{};
  /// Endings that, after the file's stem, name a file of values for each view. It is not applied.
  std::vector<std::string> sidecars{};
  std::vector<std::string> warnings{};
};

// Each throws InputError if the images cannot be told from the file. `stem` is its name without the ending.

VendorFile parse_nikon(const Ini& ini, const std::string& stem);
VendorFile parse_skyscan(const Ini& ini, const std::string& stem, std::optional<Index> sub_scan);
VendorFile parse_phoenix(const Ini& ini, const std::string& stem);

bool is_skyscan_log(const Ini& ini);
/// Such as "bone~01", for the log "bone" or "bone~00".
std::string skyscan_sub_scan_name(const std::string& stem, Index sub_scan);

/// What the three share.
class VendorReader {
 public:
  VendorReader(const Ini& ini, VendorFile& file) : ini_(ini), file_(file) {}

  /// A count of views or pixels.
  Index count(const Ini::Key& key) const;
  /// Absent if the key is. Else `convert` takes its number, and may read further keys.
  Stored<double> value(const Ini::Key& key, const std::function<double(double)>& convert) const;
  Stored<double> value(const Ini::Key& key, double factor = 1) const;
  /// start + i x step, for each view. `start_and_step` reads them, the step from `key`.
  Stored<StoredAngles> angles(const Ini::Key& key,
                              const std::function<std::pair<double, double>()>& start_and_step) const;
  /// Whether the key has a value other than `neutral`, or than 0, off, no or false if that is 0.
  bool departs(const Ini::Key& key, double neutral = 0) const;
  /// Warns if it departs.
  void not_applied(const Ini::Key& key, const std::string& advice = {}, double neutral = 0);
  /// Warns if the two differ by over 0.5%.
  void cross_check(const Stored<double>& used, const Stored<double>& other);

 private:
  const Ini& ini_;
  VendorFile& file_;
};

}  // namespace ctrecon
