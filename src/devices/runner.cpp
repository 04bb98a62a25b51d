#include "devices/runner.hpp"

#include "base/notice.hpp"
#include "base/stopwatch.hpp"
#include "devices/gpus.hpp"
#include "devices/host.hpp"

namespace ctrecon {
namespace {

/// Speeds are measured on FDK's kernel. This is about how each operation compares with it.
double relative_speed(Operation operation, const Device& device) {
  if (operation == Operation::forward) return device.gpu ? 0.8 : 0.15;
  if (operation == Operation::adjoint) return device.gpu ? 0.4 : 0.1;
  return 1;
}

}  // namespace

Runner::Runner(Job& job, const FdkTables* tables, RunnerOptions options)
    : job_(job),
      tables_(tables),
      options_(std::move(options)),
      host_(host_device()),
      host_bytes_(host_budget(options_.host_memory, host_)),
      devices_(options_.devices, options_.on_notice) {}

Plan Runner::plan() const {
  Plan plan = make_plan(job_, planned_devices_, host_bytes_);
  for (const std::string& notice : plan.notices) notify(options_.on_notice, notice);
  return plan;
}

void Runner::start_engine() {
  if (devices_.any_busy()) devices_.reopen();
  if (devices_.size() > 1) devices_.measure_speeds();
  planned_devices_ = devices_.describe();
  std::vector<ExecutorFactory> factories;
  for (std::size_t i = 0; i < devices_.size(); ++i) {
    planned_devices_[i].speed *= relative_speed(job_.operation, planned_devices_[i]);
    factories.emplace_back([this, i](const Buffers& buffers) {
      return devices_.backend(i)->make_executor({job_, tables_, planned_devices_[i], buffers, options_.fault_hook});
    });
  }
  // More threads than this copy no faster.
  engine_.emplace(job_, plan(), std::move(factories), std::min(host_.processors, kTransferThreads));
}

void Runner::prepare(const Storage& source, const Storage& sink) {
  if (!engine_ || job_.source != source || job_.sink != sink) {
    engine_.reset();  // first, so that its memory counts as free
    job_.source = source;
    job_.sink = sink;
    start_engine();
  } else if (!plan_is_current_) {
    engine_->follow(plan());
  }
  plan_is_current_ = true;
}

RunReport Runner::run(const Source& source, Sink& sink, const ProgressCallback& on_progress, GpuStream stream) {
  const Stopwatch stopwatch;
  prepare(source.storage(), sink.storage());
  for (const std::optional<int> gpu : {job_.source.gpu, job_.sink.gpu}) {
    if (gpu) cuda::wait_for_stream(*gpu, stream);
  }
  const double planning_seconds = stopwatch.seconds();
  RunReport report = engine_->run(source, sink, on_progress, options_.on_notice);
  report.setup_seconds += planning_seconds;
  report.seconds = stopwatch.seconds();
  return report;
}

bool Runner::enqueue(const Source& source, Sink& sink, GpuStream stream) {
  const std::optional<int> gpu = devices_.only_whole_gpu();
  if (!gpu || source.storage().gpu != gpu || sink.storage().gpu != gpu) return false;
  prepare(source.storage(), sink.storage());
  engine_->enqueue(source, sink, stream, options_.on_notice);
  return true;
}

}  // namespace ctrecon
