#pragma once

#include <memory>

#include "ctrecon/run.hpp"
#include "engine/executor.hpp"
#include "engine/faults.hpp"

namespace ctrecon {

struct FdkTables;

/// What an executor is made from. It keeps a copy; the job and the tables must outlive it.
struct ExecutorSetup {
  const Job& job;
  const FdkTables* tables;  ///< null if the job traces rays
  Device device;
  Buffers buffers;
  FaultHook fault_hook;

  void before(DeviceStep step) const {
    if (fault_hook) fault_hook(step, device.entry);
  }
};

/// One opened entry of a device list. It must outlive its executors.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual Index free_bytes() const = 0;
  virtual bool has_shared_memory_kernel() const { return false; }
  /// GUPS of the backprojection kernel, in a trial of some milliseconds.
  virtual double measure_speed() const = 0;
  virtual std::unique_ptr<Executor> make_executor(const ExecutorSetup& setup) const = 0;
};

}  // namespace ctrecon
