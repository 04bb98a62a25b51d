#pragma once

#include <future>
#include <optional>
#include <string>
#include <utility>

#include "devices/device_set.hpp"
#include "engine/engine.hpp"

namespace ctrecon {

struct RunnerOptions {
  std::string devices;
  Index host_memory;
  NoticeCallback on_notice;
  FaultHook fault_hook;
  /// Starting a GPU takes some tenths of a second. With this set, the caller can spend that time on reading.
  bool opens_in_background = false;
  /// See Job::sharers.
  Index sharers = 1;
};

/// Runs one operation from any source to any sink on a list of devices. It plans only when it must, and keeps the
/// devices' buffers while the Storage of the source and of the sink stays the same.
class Runner {
 public:
  /// Opens the devices, or begins to open them in the background.
  Runner(AnyOperation operation, RunnerOptions options);

  const Job& job() const { return job_; }
  /// Throws if opening the devices has failed by now. It does not wait.
  void check_opening();
  /// Call it after changing the operation's views, so that the next run makes a new plan.
  void operation_changed() { plan_is_current_ = false; }
  /// Makes later runs compute only these slices of the output.
  void limit_to_slices(Range slices) {
    if (std::exchange(job_.slices, slices) != slices) plan_is_current_ = false;
  }
  /// Frees the devices' buffers. The next run makes them anew.
  void free_buffers() { engine_.reset(); }
  /// Frees the buffers, and changes Job::sharers for later runs.
  void share_memory(Index sharers) {
    free_buffers();
    job_.sharers = sharers;
  }
  /// Returns the devices with the memory that is free now.
  std::vector<Device> devices() { return opened().describe(); }
  /// Works like devices(), but each speed is that of this operation, and is measured if there are several devices.
  std::vector<Device> rated_devices();

  /// Makes a plan for this storage unless the present plan still serves. Every run begins with this call.
  void prepare(const Storage& source, const Storage& sink);
  /// Writes all of the output. GPU arrays are used once `stream` has done its work so far. The report's times cover
  /// this call alone. See Engine::run for `head_start`.
  RunReport run(const Source& source, Sink& sink, const ProgressCallback& on_progress, GpuStream stream = nullptr,
                HeadStart* head_start = nullptr);
  /// Enqueues the job on `stream`, and does not wait for it. That is possible only if the list is one whole GPU
  /// that holds both arrays. Otherwise it does nothing and returns false.
  bool enqueue(const Source& source, Sink& sink, GpuStream stream);

 private:
  /// The opened devices, and the notices that the calling thread has yet to pass on.
  using Opening = std::pair<DeviceSet, std::vector<std::string>>;

  DeviceSet& opened();
  void start_engine();
  Plan plan() const;

  const AnyOperation operation_;
  Job job_;
  const RunnerOptions options_;
  const Device host_;
  const Index host_bytes_;
  std::future<Opening> opening_;
  std::optional<DeviceSet> devices_;
  /// Each device's speed for this operation. It is empty until it is first needed.
  std::vector<double> speeds_;
  /// The devices as they were before the engine allocated its buffers.
  std::vector<Device> planned_devices_;
  std::optional<Engine> engine_;
  bool plan_is_current_ = false;
};

}  // namespace ctrecon
