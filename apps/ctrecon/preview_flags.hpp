#pragma once

#include <string>
#include <vector>

#include "ctrecon/output.hpp"

namespace ctrecon::cli {

/// Returns the output that a command with --preview must write. Without -o, it takes --window for the picture's
/// window, unless --preview-window is given.
///
/// `own_flags` are the flags that were meant for this very run. The function throws InputError if one of them needs
/// a volume or a preview that the output lacks. The flags of a settings file, which other runs may share, are set
/// aside instead.
Output with_preview_flags(Output output, const std::vector<std::string>& own_flags);

}  // namespace ctrecon::cli
