#pragma once

#include "ctrecon/errors.hpp"

namespace ctrecon {

/// Thrown if a calibration does not fit in the host memory that it may use. It never reads less of the scan to fit,
/// and no caller may fall back on another axis, because shards with different limits must find the same one.
class CalibrationTooLarge : public InputError {
 public:
  using InputError::InputError;
};

}  // namespace ctrecon
