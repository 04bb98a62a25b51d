#pragma once

// Operations on the coarse volumes from which the metal is estimated.

#include <cstdint>
#include <vector>

#include "base/box.hpp"
#include "base/host_limits.hpp"

namespace ctrecon {

/// One byte for each voxel of a box.
using VoxelBytes = std::vector<std::uint8_t>;

/// Calls visit(x, y, z) for every voxel of a box. Each row is visited by one thread.
template <class Visit>
void for_each_voxel(const Box& box, const Visit& visit) {
#pragma omp parallel for collapse(2) num_threads(host_threads())
  for (Index z = box.z.begin; z < box.z.end; ++z)
    for (Index y = box.y.begin; y < box.y.end; ++y)
      for (Index x = box.x.begin; x < box.x.end; ++x) visit(x, y, z);
}

/// Returns a Sum to which add(sum, x, y, z) has added every voxel of a box. The order of the additions does not
/// depend on the number of threads.
template <class Sum, class Add>
Sum sum_over_voxels(const Box& box, const Sum& zero, const Add& add) {
  std::vector<Sum> sums(box.z.size(), zero);
#pragma omp parallel for schedule(dynamic) num_threads(host_threads())
  for (Index z = box.z.begin; z < box.z.end; ++z) {
    Sum sum = zero;
    for (Index y = box.y.begin; y < box.y.end; ++y)
      for (Index x = box.x.begin; x < box.x.end; ++x) add(sum, x, y, z);
    sums[z - box.z.begin] = std::move(sum);
  }
  Sum total = zero;
  for (const Sum& sum : sums) total += sum;
  return total;
}

/// Returns the smallest box that holds every voxel of `box` for which is_in(x, y, z) is true.
template <class Predicate>
Box bounds_of_voxels(const Box& box, const Predicate& is_in) {
  struct Bounds {
    Box box{};
    void operator+=(const Bounds& other) { box = hull(box, other.box); }
  };
  const Box rows{{0, 1}, box.y, box.z};
  return sum_over_voxels(rows, Bounds{},
                         [&](Bounds& bounds, Index /*x*/, Index y, Index z) {
                           Range x = box.x;
                           while (!x.empty() && !is_in(x.begin, y, z)) ++x.begin;
                           while (!x.empty() && !is_in(x.end - 1, y, z)) --x.end;
                           bounds += {{x, {y, y + 1}, {z, z + 1}}};
                         })
      .box;
}

/// Returns the box with `margin` more voxels on every side, as far as `limit` has them.
Box widened(const Box& box, Index margin, const Box& limit);

/// Returns a box of a volume.
Array cropped(const Array& volume, const Box& box);

/// Convolves a volume with [side, 1 - 2 side, side] along each axis.
void smooth_volume(Array& volume, float side = 0.25F);

/// Replaces each voxel by the greatest in the cube of 3 x 3 x 3 voxels around it.
void dilate_volume(Array& volume);

/// Returns the squared distance from each voxel to the nearest one that is set in `mask`, or 255 if that is less.
VoxelBytes squared_distances(const VoxelBytes& mask, const Shape& shape);

/// Returns a mask of the voxels that are not set in `mask`, but are enclosed by it within their slice.
VoxelBytes holes_in(const VoxelBytes& mask, const Shape& shape);

/// Rounds a value to the nearest byte.
inline std::uint8_t nearest_byte(float value) {
  return static_cast<std::uint8_t>(std::min(std::max(0.5F, value + 0.5F), 255.0F));
}

}  // namespace ctrecon
