#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backend/backend.hpp"
#include "devices/device_list.hpp"

namespace ctrecon {

/// The opened entries of a device list on this machine. One that cannot run stays in its place, with its problem.
class DeviceSet {
 public:
  /// An empty list means CTRECON_DEVICES, else every GPU, else the CPU. Throws InputError for a bad list.
  DeviceSet(const std::string& list, const NoticeCallback& on_notice);
  explicit DeviceSet(std::vector<Choice> choices);

  /// Whether an entry could not be opened or measured for a reason that may pass.
  bool any_busy() const;
  /// Forgets all problems and speeds. No executor may be alive.
  void reopen();
  /// A device that fails its trial gets that as its problem.
  void measure_speeds();
  std::size_t size() const { return choices_.size(); }
  /// Set if the list is one GPU with all its multiprocessors.
  std::optional<int> only_whole_gpu() const {
    return size() == 1 && !listed_[0].first_multiprocessor ? listed_[0].device.gpu : std::nullopt;
  }
  /// With the memory that is free now.
  std::vector<Device> describe() const;
  /// Null if the entry has a problem.
  const Backend* backend(std::size_t entry) const { return backends_[entry].get(); }

 private:
  void open(std::vector<Choice> choices);

  std::vector<Choice> listed_;
  std::vector<Choice> choices_;  ///< with their speeds and problems
  std::vector<std::unique_ptr<Backend>> backends_;
};

/// Every GPU of the machine, each whole. If there are none, the CPU.
std::vector<Choice> default_choices(const Machine& machine);

/// The GPUs, then the CPU.
Machine this_machine();

}  // namespace ctrecon
