#pragma once

#include <optional>
#include <string>
#include <vector>

namespace ctrecon {

/// The sub-scans of a SkyScan log, which were taken at several heights of one object.
struct ConnectedScans {
  std::vector<std::string> names{};
  /// How far the stage moved from the first sub-scan to the second, in mm, if their own logs say so. The direction
  /// is not known.
  std::optional<double> distance{};
  std::vector<std::string> warnings{};
};

}  // namespace ctrecon
