#pragma once

#include "base/host_device.hpp"

namespace ctrecon {

/// A change of units, which turns a value v into factor * v + offset.
struct Rescaling {
  CTRECON_HOST_DEVICE float of(float value) const { return factor * value + offset; }

  float factor = 1;
  float offset = 0;
};

}  // namespace ctrecon
