#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "command.hpp"

namespace ctrecon::cli {

/// Throws InputError if a flag names that file, as an output then would replace it.
void check_is_not_settings(const std::filesystem::path& named, const std::filesystem::path& settings);

/// Sets the command's flags from the file, and returns their names. Keys that only other commands know are passed
/// over, so that one file serves all. `given` holds the long flags of the command line, which win.
std::vector<std::string> apply_settings(const std::filesystem::path& path, const Command& command,
                                        const std::vector<Command>& commands,
                                        const std::vector<std::string>& given);

}  // namespace ctrecon::cli
