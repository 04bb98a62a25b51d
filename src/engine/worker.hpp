#pragma once

#include <array>
#include <set>

#include "engine/executor.hpp"
#include "engine/faults.hpp"
#include "engine/scheduler.hpp"
#include "engine/transfers.hpp"

namespace ctrecon {

class HeadStart;
class ReadAhead;

/// What one device keeps from run to run.
struct DeviceState {
  std::string label;
  ExecutorFactory make_executor;
  std::unique_ptr<Executor> executor{};
  Buffers buffers{};
};

/// The streaming loop of one device during one run. The calling thread feeds the executor from the source, and a
/// second thread drains finished tiles into the sink.
class Worker {
 public:
  /// What the device did during the run, for the report.
  struct Tally {
    Index parts = 0;
    Index values = 0;
    std::set<int> kernels{};
    double allocate_seconds = 0;
    double read_seconds = 0;
    double write_seconds = 0;
    Findings findings{};
  };

  /// If there is a head start, it is offered to the first part that reads the source.
  Worker(const Job& job, const Plan& plan, std::size_t device, DeviceState& state, Scheduler& scheduler,
         const Source& source, Sink& sink, ThreadPool& transfer_pool, HeadStart* head_start = nullptr);

  /// Works until the run is over, and passes any failure to the scheduler. Once it returns, nothing touches the
  /// source or the sink. Given a stream, it only enqueues the work there and starts no thread; see Executor::join.
  Tally run(std::optional<GpuStream> stream = std::nullopt) noexcept;

 private:
  void attempt(const Task& task);
  void allocate(const Task& task);
  void compute(const Part& part);
  /// Returns the ring through which the part reads a compressed source, or null if the plan gives it none.
  std::unique_ptr<ReadAhead> ring_for(const Part& part);
  void add_steps(const Part& part, ReadAhead* decoded);
  void drain(const Part& part, Index tile);
  void wait_for_drains();
  void collect_findings();
  std::exception_ptr named(const Part& part, const DeviceError& error) const;

  const Job& job_;
  const Plan& plan_;
  std::size_t device_;
  DeviceState& device_state_;
  Scheduler& scheduler_;
  const Source& source_;
  ThreadPool& transfer_pool_;
  HeadStart* head_start_;
  Reader reader_;
  Writer writer_;
  const Meter meter_;
  std::optional<GpuStream> stream_;
  Tally tally_;
  /// The input that the executor keeps during this run. It is not set before the first task.
  std::optional<Box> resident_;
  std::array<std::future<void>, 2> drains_;  ///< one for each tile
  std::optional<ThreadPool> drain_thread_;
};

}  // namespace ctrecon
