#pragma once

#include <string>
#include <string_view>

#include "ctrecon/array.hpp"
#include "formats/stored_values.hpp"

namespace ctrecon {

struct AngleList {
  StoredAngles angles;
  /// Where the angles were found, such as "column 2 of lines 4 to 723 of angles.csv".
  std::string source;
};

/// Reads angles from a single line, or from one column of a table. `column` counts from 1. Without it, the column
/// is the one that the header names as an angle, or else the only one that is neither constant nor an index. Throws
/// InputError.
AngleList parse_angles(std::string_view text, const std::string& name, IndexRange lines = {},
                       std::optional<Index> column = {});

}  // namespace ctrecon
