#pragma once

#include <vector>

#include "ctrecon/array.hpp"

namespace ctrecon {

/// Replaces each line integral that lies more than `threshold` below the median of its 3 x 3 pixels by that median.
/// A stray photon only ever brightens a pixel, so thin dense details stay. The image is mirrored at its borders.
void remove_outliers(std::vector<float>& image, Index columns, float threshold);

}  // namespace ctrecon
