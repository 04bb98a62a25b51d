#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backend/backend.hpp"
#include "devices/device_list.hpp"

namespace ctrecon {

/// The opened entries of a device list on this machine. An entry that cannot run keeps its position in the list,
/// and has a Device::problem.
class DeviceSet {
 public:
  /// An empty list stands for CTRECON_DEVICES if that is set, otherwise for every GPU, and for the CPU if no GPU is
  /// usable. Throws InputError for a bad list.
  DeviceSet(const std::string& list, const NoticeCallback& on_notice);
  explicit DeviceSet(std::vector<Choice> choices);

  /// Returns whether an entry could not be opened or timed for a reason that may pass.
  bool any_busy() const;
  /// Opens all entries again, and forgets their problems and speeds. No executor may be alive.
  void reopen();
  /// Times each device in a short trial. If a trial fails, the error becomes the device's problem.
  void measure_speeds();
  std::size_t size() const { return choices_.size(); }
  /// Returns the GPU's index if the list is one GPU with all its multiprocessors.
  std::optional<int> only_whole_gpu() const {
    return size() == 1 && !listed_[0].first_multiprocessor ? listed_[0].device.gpu : std::nullopt;
  }
  /// Returns the entries as the planner sees them, with the memory that is free now.
  std::vector<Device> describe() const;
  /// Returns null if the entry has a problem.
  const Backend* backend(std::size_t entry) const { return backends_[entry].get(); }

 private:
  void open(std::vector<Choice> choices);

  std::vector<Choice> listed_;
  std::vector<Choice> choices_;  ///< the listed entries, with their measured speeds and their problems
  std::vector<std::unique_ptr<Backend>> backends_;
};

/// Returns one entry for each GPU of the machine, or one for the CPU if there is no GPU.
std::vector<Choice> default_choices(const Machine& machine);

/// Lists the GPUs first, and the CPU last.
Machine this_machine();

}  // namespace ctrecon
