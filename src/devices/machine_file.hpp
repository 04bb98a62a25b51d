#pragma once

#include <filesystem>

#include "devices/device_list.hpp"

namespace ctrecon {

/// Reads a JSON machine description. Throws InputError.
Machine read_machine(const std::filesystem::path& path);

std::string machine_as_json(const Machine& machine);

}  // namespace ctrecon
