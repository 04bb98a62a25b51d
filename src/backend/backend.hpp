#pragma once

// The interface that the CPU and the CUDA back ends implement.

#include <memory>
#include <span>
#include <variant>

#include "corrections/copy_operation.hpp"
#include "engine/executor.hpp"
#include "engine/faults.hpp"
#include "fdk/filter_operation.hpp"
#include "fdk/operation.hpp"
#include "fdk/view_sums.hpp"
#include "projectors/fdk_adjoint.hpp"
#include "projectors/footprint.hpp"
#include "projectors/planar.hpp"
#include "projectors/ray_driven.hpp"

namespace ctrecon {

/// Lists every operation. Each back end has an overload of make_computation() for each of them, so a new operation
/// does not compile until both back ends can run it.
using AnyOperation = std::variant<std::shared_ptr<const FdkOperation>, std::shared_ptr<const ForwardOperation>,
                                  std::shared_ptr<const AdjointOperation>, std::shared_ptr<const FootprintForward>,
                                  std::shared_ptr<const FootprintAdjoint>, std::shared_ptr<const CopyOperation>,
                                  std::shared_ptr<const FilterOperation>, std::shared_ptr<const FdkAdjoint>,
                                  std::shared_ptr<const PlanarOperation>>;

inline std::shared_ptr<const Operation> base_of(const AnyOperation& operation) {
  return std::visit([](const auto& one) -> std::shared_ptr<const Operation> { return one; }, operation);
}

/// Everything that a back end needs to make an executor. The executor keeps a copy, and the job must outlive it.
struct ExecutorSetup {
  const Job& job;
  /// The job's operation, with its own type.
  AnyOperation operation;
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
  /// Returns the shared memory that the planner may count on; see Device::shared_bytes.
  virtual Index shared_bytes() const { return 0; }
  /// Times FDK's plain kernel for a few milliseconds, and returns its speed in GUPS.
  virtual double measure_speed() const = 0;
  /// Times a copy from pinned host memory to a GPU, and returns its bytes per second.
  virtual double measure_link() const { return kUsualLinkBytesPerSecond; }
  virtual std::unique_ptr<Executor> make_executor(const ExecutorSetup& setup) const = 0;
  /// Computes the sums of filtered views that lie in this device's memory, and writes them to `values` on the host.
  virtual void sum_views(const ViewSums& sums, std::span<const SummedView> views, float* values) const = 0;
};

}  // namespace ctrecon
