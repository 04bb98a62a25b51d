#pragma once

#include "base/host_device.hpp"

namespace ctrecon {

/// The voxels from x = `begin` up to `end` in one line of a volume, in the form that kernels take.
struct VoxelSpan {
  CTRECON_HOST_DEVICE bool contains(int x) const { return begin <= x && x < end; }

  int begin;
  int end;
};

}  // namespace ctrecon
