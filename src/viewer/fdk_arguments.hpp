#pragma once

#include <map>

#include "base/json.hpp"
#include "options/flag_rows.hpp"
#include "options/table.hpp"

namespace ctrecon::viewer {

/// The text of each of some flags. A switch has an empty text.
using FlagTexts = std::map<std::string, std::string>;

/// All that the flags of `fdk` set.
struct FdkArguments {
  /// Returns the flags, bound to the members of this object.
  std::vector<FlagRows> flags();
  /// Returns the text that would set each flag to its present value. Flags at their default are left out, unless
  /// `with_defaults` is true and the default has a text.
  FlagTexts texts(bool with_defaults = false) const;

  ScanOptions scan{};
  VolumeOptions volume{};
  FdkOptions method{};
  Output output{};
};

/// Returns whether the page may change a flag. It may not name a file, take other devices, or decide what is
/// replaced on the disk.
bool page_may_change(const FlagRows& flag);

/// Returns the description of each such flag, from which the page builds its control.
Json describe_controls();

/// Returns the texts of the flags for which a scan's record has a value. See ResidentScan::record().
FlagTexts texts_in_record(const Json& record);

}  // namespace ctrecon::viewer
