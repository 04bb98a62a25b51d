#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "command.hpp"
#include "toml_file.hpp"

namespace ctrecon::cli {

/// Throws InputError if a flag names that file, as an output then would replace it.
void check_is_not_settings(const std::filesystem::path& named, const std::filesystem::path& settings);

/// Throws InputError, with the nearest of the command's flags and of `other_names`.
[[noreturn]] void refuse_entry(const Entry& entry, const Command& command,
                               std::vector<std::string> other_names = {});

/// Sets the command's flags, and adds their names to `given`, which holds the long flags that win. Keys that only
/// other `commands` know are passed over, so that one file serves all.
void apply_settings(const std::vector<Entry>& entries, const Command& command, const std::vector<Command>& commands,
                    std::vector<std::string>& given);

}  // namespace ctrecon::cli
