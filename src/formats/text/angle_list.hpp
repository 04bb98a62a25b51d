#pragma once

#include <string>
#include <string_view>

#include "ctrecon/array.hpp"
#include "formats/stored_values.hpp"

namespace ctrecon {

struct AngleList {
  StoredAngles angles;
  /// Such as "column 2 of lines 4 to 723 of angles.csv".
  std::string source;
};

/// The angles in one line, or in one column of a table. Without `column`, which counts from 1, it is the one that
/// the header names, or the only one that is neither constant nor an index. Throws InputError.
AngleList parse_angles(std::string_view text, const std::string& name, IndexRange lines = {},
                       std::optional<Index> column = {});

}  // namespace ctrecon
