#pragma once

#include <optional>
#include <string>

#include "devices/device_set.hpp"
#include "engine/engine.hpp"

namespace ctrecon {

struct RunnerOptions {
  std::string devices;
  Index host_memory;
  NoticeCallback on_notice;
  FaultHook fault_hook;
};

/// Takes any job from any source to any sink on a list of devices. It plans when it must, and keeps the buffers
/// while the two kinds of storage stay the same.
class Runner {
 public:
  /// Opens the devices. The job and the tables, which are null if it traces rays, must outlive the runner.
  Runner(Job& job, const FdkTables* tables, RunnerOptions options);

  /// Call it after changing which views the job has.
  void views_changed() { plan_is_current_ = false; }
  /// With the memory that is free now.
  std::vector<Device> devices() const { return devices_.describe(); }

  /// Writes all of the output. GPU arrays are used once `stream` has done its work so far. The report's times cover
  /// this call alone.
  RunReport run(const Source& source, Sink& sink, const ProgressCallback& on_progress, GpuStream stream = nullptr);
  /// Makes the job part of `stream` and does not wait for it. That needs both arrays on the one listed GPU;
  /// otherwise it does nothing and returns false.
  bool enqueue(const Source& source, Sink& sink, GpuStream stream);

 private:
  void prepare(const Storage& source, const Storage& sink);
  void start_engine();
  Plan plan() const;

  Job& job_;
  const FdkTables* tables_;
  const RunnerOptions options_;
  const Device host_;
  const Index host_bytes_;
  DeviceSet devices_;
  /// As they were before the engine took its memory.
  std::vector<Device> planned_devices_;
  std::optional<Engine> engine_;
  bool plan_is_current_ = false;
};

}  // namespace ctrecon
