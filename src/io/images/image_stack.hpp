#pragma once

#include "io/frames.hpp"

namespace ctrecon {

/// All pages of these TIFF or PNG files, in this order. It reads each file's header, and keeps no file open. Throws
/// InputError for a file that is damaged, or whose size or type is not that of most others.
SharedFrames open_images(std::vector<std::filesystem::path> files, std::string label);

/// By its first bytes.
bool is_image_file(const std::filesystem::path& path);

}  // namespace ctrecon
