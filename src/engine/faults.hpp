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

/// It knows which entry of the device list failed.
class PartFailed : public DeviceError {
 public:
  PartFailed(const std::string& message, std::size_t entry) : DeviceError(message), entry(entry) {}

  std::size_t entry;
};

enum class DeviceStep { allocation, launch };

/// Back ends call it before each such step, from any thread, so that tests can throw there.
using FaultHook = std::function<void(DeviceStep step, const std::string& device)>;

}  // namespace ctrecon
