#pragma once

// Writes flags as the text of a file for --settings.

#include <optional>
#include <string>
#include <vector>

namespace ctrecon {

/// A flag as it would be typed.
struct FlagValue {
  /// The long name, such as "--roll".
  std::string flag;
  /// A switch has no text.
  std::optional<std::string> text;
};

/// Returns one line of TOML for each flag, which --settings reads back as that flag. Numbers stand bare, a switch
/// is true, and all other values are quoted. If a flag is repeated, its last value counts, as on the command line.
/// Paths are written as they are given, although the reader starts a relative path at the file's own folder. Throws
/// InputError for a text that is not UTF-8, because TOML cannot hold it.
std::string settings_text(const std::vector<FlagValue>& flags);

}  // namespace ctrecon
