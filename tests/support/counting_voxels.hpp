#pragma once

#include <numeric>
#include <vector>

#include "base/sample_type.hpp"
#include "engine/streams.hpp"

namespace ctrecon {

/// Returns a volume in which each voxel holds its own index, so that a misplaced voxel shows.
inline std::vector<float> counting_voxels(const Shape& shape) {
  std::vector<float> values(whole(shape).count());
  std::iota(values.begin(), values.end(), 0.0F);
  return values;
}

/// Writes one box of the volume that counting_voxels() returns.
inline void write_counting_voxels(Sink& sink, const Shape& shape, const Box& box) {
  std::vector<float> values(box.count());
  copy_region(box, kFloatBytes, counting_voxels(shape).data(), whole(shape), values.data(), box);
  sink.write(box, values.data());
}

/// Writes counting_voxels() in boxes of at most `steps` voxels along z, y and x.
inline void write_in_boxes(Sink& sink, const Shape& shape, const Shape& steps) {
  for (const Range x : cut({0, shape[2]}, steps[2])) {
    for (const Range y : cut({0, shape[1]}, steps[1])) {
      for (const Range z : cut({0, shape[0]}, steps[0])) write_counting_voxels(sink, shape, {x, y, z});
    }
  }
}

}  // namespace ctrecon
