#pragma once

#include <string>
#include <string_view>

#include "geometry/shifts.hpp"

namespace ctrecon {

/// Parses a text table with one line for each of `views` views. A line has an optional index, and then the shifts
/// of the column and of the row in pixels. Throws InputError.
Shifts parse_shift_table(std::string_view text, const std::string& name, Index views);

}  // namespace ctrecon
