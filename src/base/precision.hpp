#pragma once

#include "base/host_device.hpp"
#include "ctrecon/run.hpp"

namespace ctrecon {

/// Returns whether a GPU may keep samples in half precision and let its texture unit interpolate them.
CTRECON_HOST_DEVICE constexpr bool is_fast(Precision precision) {
  switch (precision) {
    case Precision::fast: return true;
    case Precision::exact: return false;
  }
  return false;
}

}  // namespace ctrecon
