#pragma once

#include <string>

#include "volumes/volume_writer.hpp"

namespace ctrecon {

/// Everything of a TIFF that holds these slices but their voxels, which follow it densely. libtiff cannot leave
/// room for pixels that come later and in any order.
std::string tiff_header(const VolumeHeader& header, Range slices, bool big);

}  // namespace ctrecon
