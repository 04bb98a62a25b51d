#pragma once

#include <optional>
#include <string_view>

#include "viewer/http_server.hpp"

namespace ctrecon::viewer {

/// Returns the file of the page with this name, if there is one. The files are part of the program, so no name can
/// lead to a file on the disk.
std::optional<Reply> page_file(std::string_view name);

}  // namespace ctrecon::viewer
