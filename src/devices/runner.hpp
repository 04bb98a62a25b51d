#pragma once

#include <future>
#include <optional>
#include <string>

#include "devices/device_set.hpp"
#include "engine/engine.hpp"

namespace ctrecon {

/// Speeds are measured on FDK's kernel. This is about how each operation compares with it.
double relative_speed(Operation operation, const Device& device);

struct RunnerOptions {
  std::string devices;
  Index host_memory;
  NoticeCallback on_notice;
  FaultHook fault_hook;
  /// Starting a GPU takes some tenths of a second, which the caller can spend on reading.
  bool opens_in_background = false;
};

/// Takes any job from any source to any sink on a list of devices. It plans when it must, and keeps the buffers
/// while the two kinds of storage stay the same.
class Runner {
 public:
  /// Opens the devices, or begins to. The job and the tables, which are null if it traces rays, must outlive the
  /// runner.
  Runner(Job& job, const FdkTables* tables, RunnerOptions options);

  /// Throws if opening the devices has failed by now. It does not wait.
  void check_opening();
  /// Call it after changing which views the job has, or which slices it wants.
  void job_changed() { plan_is_current_ = false; }
  /// With the memory that is free now.
  std::vector<Device> devices() { return opened().describe(); }

  /// Plans, as a run does if it must.
  void prepare(const Storage& source, const Storage& sink);
  /// Writes all of the output. GPU arrays are used once `stream` has done its work so far. The report's times cover
  /// this call alone.
  RunReport run(const Source& source, Sink& sink, const ProgressCallback& on_progress, GpuStream stream = nullptr);
  /// Makes the job part of `stream` and does not wait for it. That needs both arrays on the one listed GPU;
  /// otherwise it does nothing and returns false.
  bool enqueue(const Source& source, Sink& sink, GpuStream stream);

 private:
  /// With the notices that wait for the calling thread.
  using Opening = std::pair<DeviceSet, std::vector<std::string>>;

  DeviceSet& opened();
  void start_engine();
  Plan plan() const;

  Job& job_;
  const FdkTables* tables_;
  const RunnerOptions options_;
  const Device host_;
  const Index host_bytes_;
  std::future<Opening> opening_;
  std::optional<DeviceSet> devices_;
  /// As they were before the engine took its memory.
  std::vector<Device> planned_devices_;
  std::optional<Engine> engine_;
  bool plan_is_current_ = false;
};

}  // namespace ctrecon
