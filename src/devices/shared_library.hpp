#pragma once

#include <string>
#include <string_view>

namespace ctrecon {

/// Loads the shared library whose file is called `name`, and returns the handle for dlsym(). The library stays
/// loaded until the process ends. A copy that the process already has comes first, then `first_folders`, then the
/// system's own search, and then `last_folders`. Colons separate the folders of a list.
///
/// Throws DeviceError if there is no such library, or if one of the folders has a file of that name that cannot be
/// loaded.
void* load_shared_library(const std::string& name, std::string_view first_folders, std::string_view last_folders);

}  // namespace ctrecon
