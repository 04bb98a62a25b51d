#pragma once

#include "files/frames.hpp"

namespace ctrecon {

/// With `even`, the pages are the views of a scan. Every file must then have as many as the first, except that the
/// last may have fewer. With `slices`, they are the slices of a volume, which ctrecon itself may have written.
enum class Pages { any, even, slices };

/// Opens the pages of TIFF or PNG files as frames, in the order given. It reads each file's header, and keeps no
/// file open. Throws InputError for a file that is damaged, or whose size or type differs from that of most others.
SharedFrames open_images(std::vector<std::filesystem::path> files, std::string label, Pages pages = Pages::any);

/// Returns true if the file starts with the signature of TIFF, BigTIFF or PNG.
bool is_image_file(const std::filesystem::path& path);

}  // namespace ctrecon
