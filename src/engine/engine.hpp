#pragma once

#include <vector>

#include "ctrecon/run.hpp"
#include "engine/worker.hpp"

namespace ctrecon {

/// Runs a plan any number of times, with one thread for each device. The devices' buffers are kept between runs.
class Engine {
 public:
  /// `job` must outlive the engine. There is one factory for each of the plan's shares.
  Engine(const Job& job, Plan plan, std::vector<ExecutorFactory> factories, Index transfer_threads);

  /// Replaces the plan by one for the same devices and storage.
  void follow(Plan plan) { plan_ = std::move(plan); }

  /// Writes all of the output or throws. The callbacks run on the calling thread. A head start must deliver the
  /// same samples as `source`, and is dropped if the plan cannot use it.
  RunReport run(const Source& source, Sink& sink, const ProgressCallback& on_progress,
                const NoticeCallback& on_notice, HeadStart* head_start = nullptr);
  /// Enqueues all of the work on the caller's `stream`, from the calling thread, and does not wait for it. The plan
  /// must have one device, a GPU that holds both arrays.
  void enqueue(const Source& source, Sink& sink, GpuStream stream, const NoticeCallback& on_notice);

 private:
  const Job& job_;
  Plan plan_;
  std::vector<DeviceState> devices_;
  ThreadPool transfer_pool_;
};

}  // namespace ctrecon
