#pragma once

// The table of options. The command's flags, the Python keywords, the stored record, the job's identity and the
// names in messages all come from it. Each function returns the rows of one struct, bound to the fields of its
// argument.

#include "options/option.hpp"
#include "options/swept_flag.hpp"

namespace ctrecon {

/// The grid that a command reconstructs: the arguments of field_of_view() and of Grid::slices().
struct VolumeOptions {
  Grid grid_for(const Geometry& geometry) const { return field_of_view(geometry, grid).slices(slices); }

  GridOptions grid{};
  IndexRange slices{};
  /// If this is true, the box around the object gives the size and the center.
  bool find_size = false;
};

/// The fields of Exposure.
struct SimulationOptions {
  std::optional<double> photons{};
  bool noise = true;
  std::optional<Index> seed{};
};

}  // namespace ctrecon

// The shared library exports these functions for the Python bindings. They are not part of the public API.
#pragma GCC visibility push(default)
namespace ctrecon {

OptionList options_of(ScanOptions& options);
OptionList options_of(VolumeOptions& options);
OptionList options_of(FdkOptions& options);
OptionList options_of(ProjectorOptions& options);
OptionList options_of(SolverOptions& options);
OptionList options_of(PlanOptions& options);
OptionList options_of(Output& output);
OptionList options_of(ConvertVolumeOptions& options);
OptionList options_of(BackprojectOptions& options);
OptionList options_of(IterateOptions& options);
OptionList options_of(SimulationOptions& options);
Option host_memory_option(Index& bytes);
/// Sets the window from "LOW,HIGH", in which an end with a percent sign is a percentile. "auto" changes nothing.
void parse_window(const std::string& text, VoxelEncoding& encoding);

/// Makes all later messages of this process name options by their Python keywords in place of their flags. The
/// Python package calls it once, when it is imported.
void use_keywords_in_messages();
/// Returns a notice or an error with its control characters escaped, as the command prints it.
std::string printable_message(std::string_view message);

}  // namespace ctrecon
#pragma GCC visibility pop

namespace ctrecon {

/// What a sweep draws. A range that names no flag gives the center columns for sweep_centers().
struct SweepOptions {
  std::vector<double> center_columns{};
  std::optional<SweptFlag> flag{};
};
OptionList options_of(SweepOptions& options);

// A batch takes these options, and the one for host memory, for all its jobs.

Option devices_option(std::string& devices);
Option sync_option(bool& sync);
Option strict_option(bool& strict);

/// Returns the row with a keyword, or null if there is none. Only the row's names and type may be used. A new
/// struct of options must be added to the list in this function.
const Option* find_option(std::string_view keyword);

}  // namespace ctrecon
