#pragma once

#include <optional>
#include <span>
#include <vector>

#include "base/box.hpp"

namespace ctrecon {

/// Returns a round depth below the median of 3 x 3 pixels from which on a pixel is a zinger or a hot pixel, or
/// nothing if the images show none. Each image is [row][column], and holds the line integrals of whole unbinned
/// rows of one view. They should be spread over the scan.
std::optional<double> find_outlier_depth(std::span<const std::vector<float>> images, Index columns);

}  // namespace ctrecon
