#include "engine/worker.hpp"

#include <fmt/core.h>

#include "engine/frame_cache.hpp"
#include "plan/decoding.hpp"
#include "plan/explain.hpp"

namespace ctrecon {

Worker::Worker(const Job& job, const Plan& plan, std::size_t device, Station& station, Scheduler& scheduler,
               const Source& source, Sink& sink, ThreadPool& transfer_pool)
    : job_(job),
      plan_(plan),
      device_(device),
      station_(station),
      scheduler_(scheduler),
      reader_(source, transfer_pool),
      writer_(sink, transfer_pool),
      meter_([this](double updates) { return scheduler_.advance(device_, updates); }) {}

Worker::Tally Worker::run() noexcept {
  try {
    while (const std::optional<Task> task = scheduler_.next(device_)) attempt(*task);
    wait_for_drains();
    scheduler_.rethrow_failure();
    collect_findings();
  } catch (...) {
    scheduler_.fail(std::current_exception());
    wait_for_drains();
    station_.executor.reset();
  }
  tally_.read_seconds = reader_.seconds();
  tally_.write_seconds = writer_.seconds();
  return tally_;
}

void Worker::attempt(const Task& task) {
  try {
    if (!station_.executor || !station_.buffers.hold(task.part)) {
      wait_for_drains();
      const Stopwatch stopwatch;
      collect_findings();
      station_.executor.reset();
      station_.buffers = task.buffers;
      station_.executor = station_.make_executor(task.buffers);
      tally_.allocate_seconds += stopwatch.seconds();
    }
    compute(task.part);
  } catch (const OutOfMemory&) {
    wait_for_drains();
    collect_findings();
    station_.executor.reset();
    scheduler_.ran_out_of_memory(device_, station_.buffers);
  } catch (const DeviceError& error) {
    std::rethrow_exception(named(task.part, error));
  }
}

void Worker::compute(const Part& part) {
  Executor& executor = *station_.executor;
  const Index tile = station_.buffers.tiles == 1 ? 0 : tally_.parts % 2;
  settle(drains_[tile]);
  executor.begin(part, tile, writer_);
  if (part.rows.empty()) {
    meter_(job_.updates(part.voxels));
  } else {
    add_views(part);
  }
  executor.finish();
  if (scheduler_.failed()) return;
  drains_[tile] = drain_thread_.submit([this, part, tile] { drain(part, tile); });
  ++tally_.parts;
  tally_.voxels += part.voxels.count();
}

void Worker::add_views(const Part& part) {
  std::optional<FrameCache> stage;
  if (const Index views = staged_views(job_, plan_, part.rows); views > 0) {
    stage.emplace(reader_, Box{job_.rays.scan.x, part.rows, job_.rays.scan.z}, views, FrameCache::Keep::last_group);
  }
  const Source& source = stage ? static_cast<const Source&>(*stage) : reader_;
  for (const Range views : cut(job_.rays.scan.z, station_.buffers.layers)) {
    if (scheduler_.failed()) return;
    station_.executor->add(views, source, meter_);
  }
}

/// Some of the part may be written by the time that it fails, so no failure here is retried.
void Worker::drain(const Part& part, Index tile) {
  try {
    station_.executor->drain(part, tile, writer_);
  } catch (const DeviceError& error) {
    scheduler_.fail(named(part, error));
  } catch (...) {
    scheduler_.fail(std::current_exception());
  }
}

void Worker::wait_for_drains() {
  for (std::future<void>& drained : drains_) settle(drained);
}

void Worker::collect_findings() {
  if (!station_.executor) return;
  const Findings findings = station_.executor->take_findings();
  tally_.findings.compute_seconds += findings.compute_seconds;
  tally_.findings.non_finite_input |= findings.non_finite_input;
}

std::exception_ptr Worker::named(const Part& part, const DeviceError& error) const {
  return std::make_exception_ptr(DeviceError(
      fmt::format("{} failed on the part {}: {}", station_.label, describe(part.voxels), error.what())));
}

}  // namespace ctrecon
