#pragma once

// The part of the command `calibrate` that `--sweep` selects.

#include "shared_flags.hpp"

namespace ctrecon::cli {

/// Returns true if --sweep-range has been given.
inline bool has_range(const SweepOptions& sweep) { return sweep.flag || !sweep.center_columns.empty(); }

/// Draws the sheet of a sweep. Without a range, it shows nine centers about the center column in the job's options,
/// which must then be set.
void run_sweep(const FdkJobArguments& job, const SweepOptions& sweep, const Output& sheet, Progress& progress);

}  // namespace ctrecon::cli
