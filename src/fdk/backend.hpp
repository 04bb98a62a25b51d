#pragma once

#include <memory>

#include "ctrecon/run.hpp"
#include "engine/executor.hpp"
#include "engine/faults.hpp"
#include "fdk/tables.hpp"

namespace ctrecon {

/// What an executor is made from. It keeps a copy; the tables must outlive it.
struct ExecutorSetup {
  const FdkTables& tables;
  Device device;
  Buffers buffers;
  Precision precision;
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
  /// GUPS of the backprojection kernel, in a trial of some milliseconds.
  virtual double measure_speed() const = 0;
  virtual std::unique_ptr<Executor> make_executor(const ExecutorSetup& setup) const = 0;
};

}  // namespace ctrecon
