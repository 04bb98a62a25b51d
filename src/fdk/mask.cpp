#include "fdk/mask.hpp"

#include "geometry/coverage.hpp"

namespace ctrecon {

Cylinder voxels_to_keep(Mask mask, const Grid& grid, const Geometry& geometry) {
  switch (mask) {
    case Mask::fov:
    case Mask::cylinder: return cylinder_in(grid, Coverage(geometry).field_of_view_radius());
    case Mask::none: return {};
  }
  return {};
}

void clear_outside(const Cylinder& mask, Array& volume) {
  const auto [depth, height, width] = volume.shape();
  for (Index line = 0; line < depth * height; ++line) {
    for (Index x = 0; x < width; ++x) {
      if (!mask.contains(static_cast<double>(x), static_cast<double>(line % height)))
        volume.data()[line * width + x] = 0;
    }
  }
}

}  // namespace ctrecon
