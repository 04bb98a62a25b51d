#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "command.hpp"
#include "toml_file.hpp"

namespace ctrecon::cli {

/// Throws InputError if the path `named`, the value of a flag, is the settings file. An output would replace it.
void check_is_not_settings(const std::filesystem::path& named, const std::filesystem::path& settings);

/// Throws InputError for an unknown key. The message suggests the most similar of the command's flags and
/// `other_names`.
[[noreturn]] void refuse_entry(const Entry& entry, const Command& command,
                               std::vector<std::string> other_names = {});

/// Sets the command's flags from `entries`. On entry, `given` holds the long flags that are already set, which
/// override the entries; the entries' flags are added to it. A key that only other `commands` know is skipped, so
/// that one settings file can serve all commands.
void apply_settings(const std::vector<Entry>& entries, const Command& command, const std::vector<Command>& commands,
                    std::vector<std::string>& given);

}  // namespace ctrecon::cli
