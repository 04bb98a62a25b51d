#pragma once

#include "files/frames.hpp"

namespace ctrecon {

/// With `even`, each file but the last must have as many as the first.
enum class Pages { any, even };

/// All pages of these TIFF or PNG files, in this order. It reads each file's header, and keeps no file open. Throws
/// InputError for a file that is damaged, or whose size or type is not that of most others.
SharedFrames open_images(std::vector<std::filesystem::path> files, std::string label, Pages pages = Pages::any);

/// By its first bytes.
bool is_image_file(const std::filesystem::path& path);

}  // namespace ctrecon
