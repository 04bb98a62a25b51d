#pragma once

#include <string_view>
#include <vector>

#include "plan/device.hpp"

namespace ctrecon {

/// A GPU is shared out in groups of this many multiprocessors, which every architecture allows.
inline constexpr Index kMultiprocessorGroup = 8;

/// The devices that exist.
struct Machine {
  std::vector<Device> devices;
  /// Why there are no GPUs among them, if that is known.
  std::string without_gpus{};
};

/// One entry of a device list, with its limits applied.
struct Choice {
  Device device;
  /// Set if it is to use only `device.processors` multiprocessors of its card, from this one on.
  std::optional<Index> first_multiprocessor{};
};

/// Reads a list such as "0:memory=8GiB:sms=32,GPU-4f2a,cpu:threads=4". Throws InputError.
/// The speeds are the machine's, scaled by each entry's share of the processors.
std::vector<Choice> choose_devices(std::string_view list, const Machine& machine);

/// Makes entries that name the same card share its free memory, and its speed unless they have multiprocessors of
/// their own.
std::vector<Device> as_separate_devices(std::vector<Choice> choices);

/// False if the text names only the CPU, so that CUDA need not start.
bool may_name_a_gpu(std::string_view list);

}  // namespace ctrecon
