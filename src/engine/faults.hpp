#pragma once

#include <functional>
#include <string>

#include "ctrecon/errors.hpp"

namespace ctrecon {

/// A device could not allocate. It is still usable, so the engine goes on with smaller parts or other devices.
class OutOfMemory : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// A device failed on a part. `entry` is the device's position in the device list.
class PartFailed : public DeviceError {
 public:
  PartFailed(const std::string& message, std::size_t entry) : DeviceError(message), entry(entry) {}

  std::size_t entry;
};

enum class DeviceStep { allocation, launch };

/// Lets tests inject faults. The back ends call it, from any thread, before each allocation and each launch.
using FaultHook = std::function<void(DeviceStep step, const std::string& device)>;

}  // namespace ctrecon
