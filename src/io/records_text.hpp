#pragma once

#include <string>

#include "io/volumes/voxel_file.hpp"

namespace ctrecon {

/// The same JSON, with every line break and every letter beyond ASCII escaped.
std::string in_one_ascii_line(const std::string& json);

/// What the folder of a TIFF stack says of itself.
std::string stack_record(const VolumeHeader& header);
bool is_stack_record(const std::string& json);

}  // namespace ctrecon
