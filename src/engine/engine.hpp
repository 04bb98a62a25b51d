#pragma once

#include <vector>

#include "ctrecon/run.hpp"
#include "engine/worker.hpp"

namespace ctrecon {

/// Runs a plan, as often as asked, and keeps the devices' buffers in between.
class Engine {
 public:
  /// `job` must outlive the engine. There is one factory for each of the plan's shares.
  Engine(const Job& job, Plan plan, std::vector<ExecutorFactory> factories, Index transfer_threads);

  /// Replaces the plan by one for the same devices and storage.
  void follow(Plan plan) { plan_ = std::move(plan); }

  /// Writes all of the output or throws. The callbacks run on the calling thread.
  RunReport run(const Source& source, Sink& sink, const ProgressCallback& on_progress,
                const NoticeCallback& on_notice);
  /// The same on the calling thread, as part of `stream`. Only for one GPU that holds both arrays.
  void enqueue(const Source& source, Sink& sink, GpuStream stream, const NoticeCallback& on_notice);

 private:
  const Job& job_;
  Plan plan_;
  std::vector<DeviceState> devices_;
  ThreadPool transfer_pool_;
};

}  // namespace ctrecon
