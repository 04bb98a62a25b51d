#pragma once

// The part of the command `calibrate` that `--beads` selects.

#include <optional>

#include "calibrate_settings.hpp"
#include "command.hpp"
#include "ctrecon/output.hpp"
#include "scan_arguments.hpp"

namespace ctrecon::cli {

/// Returns the flag that sets the spacing of the beads.
Flag beads_flag(std::optional<double>& spacing);

/// Calibrates, prints the remarks, and returns the text for standard output. `save` names a settings file to write,
/// or is empty. That file also gets the `given` flags. `sheet` is the output of a sweep, which cannot be drawn, and
/// says whether a warning is an error.
std::string run_bead_calibration(const ScanArguments& input, Index host_memory, double spacing, Format format,
                                 const std::filesystem::path& save, const GivenScanFlags& given,
                                 const Output& sheet);

}  // namespace ctrecon::cli
