#include "devices/runner.hpp"

#include <omp.h>

#include <set>

#include "base/notice.hpp"
#include "base/stopwatch.hpp"
#include "base/thread_placement.hpp"
#include "devices/gpus.hpp"
#include "devices/host.hpp"
#include "devices/speed_trials.hpp"

namespace ctrecon {
namespace {

/// The subsets of a spread scan have other pieces than the whole, but the same buffers serve them all.
bool needs_the_same_buffers(Storage a, const Storage& b) {
  if (a.pieces.empty() != b.pieces.empty() || a.is_on_gpus() != b.is_on_gpus()) return false;
  a.pieces = b.pieces;
  if (!a.pieces.empty()) a.in_memory = b.in_memory;
  return a == b;
}

std::set<int> gpus_holding(const Job& job) {
  std::set<int> gpus;
  for (const Storage* storage : {&job.source, &job.sink}) {
    if (storage->gpu) gpus.insert(*storage->gpu);
    for (const Piece& piece : storage->pieces) {
      if (piece.home.gpu) gpus.insert(*piece.home.gpu);
    }
  }
  return gpus;
}

}  // namespace

Runner::Runner(AnyOperation operation, RunnerOptions options)
    : operation_(std::move(operation)),
      job_{.operation = base_of(operation_), .sharers = options.sharers},
      options_(std::move(options)),
      host_(host_device()),
      host_bytes_(host_budget(options_.host_memory, host_)) {
  if (!options_.opens_in_background) {
    devices_.emplace(options_.devices, options_.on_notice);
    return;
  }
  // If no thread can be started, the devices are opened when they are first needed.
  opening_ =
      std::async(std::launch::async | std::launch::deferred,
                 [list = options_.devices, threads = omp_get_max_threads(), caller = std::this_thread::get_id()] {
                   if (std::this_thread::get_id() != caller) run_on_all_cores();
                   // OpenMP keeps this setting for each thread, so the caller's value is copied.
                   omp_set_num_threads(threads);
                   std::vector<std::string> notices;
                   DeviceSet devices(list, [&](std::string_view notice) { notices.emplace_back(notice); });
                   return Opening{std::move(devices), std::move(notices)};
                 });
}

DeviceSet& Runner::opened() {
  if (opening_.valid()) {
    auto [devices, notices] = opening_.get();
    devices_.emplace(std::move(devices));
    for (const std::string& notice : notices) notify(options_.on_notice, notice);
  }
  return devices_.value();
}

void Runner::check_opening() {
  if (opening_.valid() && opening_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) opened();
}

Plan Runner::plan() const {
  Plan plan = make_plan(job_, planned_devices_, host_bytes_);
  for (const std::string& notice : plan.notices) notify(options_.on_notice, notice);
  return plan;
}

std::vector<Device> Runner::rated_devices() {
  if (opened().any_busy()) {
    engine_.reset();
    opened().reopen();
    speeds_.clear();
  }
  if (speeds_.empty() && opened().size() > 1) opened().measure_speeds();
  std::vector<Device> described = devices();
  if (speeds_.empty()) speeds_ = speeds_for(operation_, opened(), described, are_unlike(described));
  for (std::size_t i = 0; i < described.size(); ++i) described[i].speed = speeds_[i];
  return described;
}

void Runner::start_engine() {
  planned_devices_ = rated_devices();
  std::vector<ExecutorFactory> factories;
  factories.reserve(opened().size());
  for (std::size_t i = 0; i < opened().size(); ++i) {
    factories.emplace_back([this, i](const Buffers& buffers) {
      return opened().backend(i)->make_executor(
          {job_, operation_, planned_devices_[i], buffers, options_.fault_hook});
    });
  }
  // More than kTransferThreads threads would not copy any faster.
  engine_.emplace(job_, plan(), std::move(factories), std::min(host_.processors, kTransferThreads));
}

void Runner::prepare(const Storage& source, const Storage& sink) {
  if (!needs_the_same_buffers(job_.source, source) || !needs_the_same_buffers(job_.sink, sink)) {
    engine_.reset();  // The old engine goes first, so that its memory counts as free.
  }
  if (job_.source != source || job_.sink != sink) {
    job_.source = source;
    job_.sink = sink;
    plan_is_current_ = false;
  }
  if (!engine_) {
    start_engine();
  } else if (!plan_is_current_) {
    engine_->follow(plan());
  }
  plan_is_current_ = true;
}

RunReport Runner::run(const Source& source, Sink& sink, const ProgressCallback& on_progress, GpuStream stream,
                      HeadStart* head_start) {
  const Stopwatch stopwatch;
  prepare(source.storage(), sink.storage());
  for (const int gpu : gpus_holding(job_)) {
    // The caller's stream belongs to the card of a dense array. Spread arrays use each card's default stream.
    const bool holds_a_dense_array = gpu == job_.source.gpu || gpu == job_.sink.gpu;
    if (holds_a_dense_array) cuda::wait_for_stream(gpu, stream);
    if (!holds_a_dense_array || !job_.source.pieces.empty() || !job_.sink.pieces.empty())
      cuda::wait_for_stream(gpu, nullptr);
  }
  const double planning_seconds = stopwatch.seconds();
  RunReport report = engine_->run(source, sink, on_progress, options_.on_notice, head_start);
  report.setup_seconds += planning_seconds;
  report.seconds = stopwatch.seconds();
  return report;
}

bool Runner::enqueue(const Source& source, Sink& sink, GpuStream stream) {
  const std::optional<int> gpu = opened().only_whole_gpu();
  if (!gpu || source.storage().gpu != gpu || sink.storage().gpu != gpu) return false;
  prepare(source.storage(), sink.storage());
  engine_->enqueue(source, sink, stream, options_.on_notice);
  return true;
}

}  // namespace ctrecon
