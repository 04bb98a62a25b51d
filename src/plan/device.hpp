#pragma once

#include <array>
#include <limits>
#include <optional>
#include <string>

#include "base/host_limits.hpp"
#include "ctrecon/array.hpp"
#include "ctrecon/errors.hpp"

namespace ctrecon {

/// The listed devices are gone, broken or too small. Others may run the same job.
class UnusableDevices : public InputError {
 public:
  using InputError::InputError;
};

/// Width, height, and depth or layers.
using TextureExtent = std::array<Index, 3>;

/// One entry of a device list, real or described, as if it were a card of its own.
struct Device {
  std::string name;
  std::optional<int> gpu{};  ///< its index; none for the CPU
  Index free_bytes = 0;
  Index total_bytes = 0;
  Index memory_cap = kUnlimited;
  double speed = 1;  ///< GUPS
  TextureExtent max_texture_layered{kUnlimited, kUnlimited, kUnlimited};
  TextureExtent max_texture_3d{kUnlimited, kUnlimited, kUnlimited};
  Index shared_bytes = 0;  ///< the most that a block of threads can have; 0 rules out kernels that need any
  Index processors = 0;    ///< multiprocessors or threads; 0 if unknown
  std::string uuid{};
  std::string pci_address{};
  std::string compute_capability{};
  std::string problem{};  ///< why it cannot run, if it cannot
  bool busy = false;      ///< the problem may pass
  std::string entry{};    ///< how the device list names it

  std::string label() const { return name + " [" + entry + "]"; }
};

}  // namespace ctrecon
