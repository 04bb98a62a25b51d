#pragma once

#include <functional>

#include "ctrecon/output.hpp"
#include "ctrecon/scan_source.hpp"
#include "options/swept_flag.hpp"

namespace ctrecon {

/// Reconstructs one slice for each value of a flag, as `fdk` would, and draws the slices as a labelled PNG sheet.
/// Returns the slices.
///
/// The middle value is opened first. `grid_for` gets that scan, and returns the grid whose middle slice all values
/// share. What is estimated from that scan and can be written as a number, such as the center column, also holds
/// for all values. Throws InputError, with the value in its message if only some values are wrong.
Array sweep_flag(const ScanSource& source, const ScanOptions& scan_options, const FdkOptions& options,
                 const SweptFlag& flag, const std::function<Grid(const Scan&)>& grid_for, const Output& sheet);

}  // namespace ctrecon
