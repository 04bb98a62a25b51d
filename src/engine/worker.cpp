#include "engine/worker.hpp"

#include <fmt/core.h>

#include "base/thread_placement.hpp"
#include "engine/head_start.hpp"
#include "plan/decoding.hpp"
#include "plan/explain.hpp"

namespace ctrecon {

Worker::Worker(const Job& job, const Plan& plan, std::size_t device, DeviceState& state, Scheduler& scheduler,
               const Source& source, Sink& sink, ThreadPool& transfer_pool, HeadStart* head_start)
    : job_(job),
      plan_(plan),
      device_(device),
      device_state_(state),
      scheduler_(scheduler),
      source_(source),
      transfer_pool_(transfer_pool),
      head_start_(head_start),
      reader_(source, transfer_pool, plan.read_threads),
      writer_(sink, transfer_pool, [this] { return scheduler_.failed(); }),
      meter_([this](double updates) { return scheduler_.advance(device_, updates); }) {}

Worker::Tally Worker::run(std::optional<GpuStream> stream) noexcept {
  stream_ = stream;
  try {
    while (const std::optional<Task> task = scheduler_.next(device_)) attempt(*task);
    wait_for_drains();
    scheduler_.rethrow_failure();
    if (!stream_) collect_findings();
  } catch (...) {
    scheduler_.fail(std::current_exception());
    wait_for_drains();
    device_state_.executor.reset();
  }
  tally_.read_seconds += reader_.seconds();
  tally_.write_seconds = writer_.seconds();
  return tally_;
}

void Worker::attempt(const Task& task) {
  bool may_have_added = false;
  try {
    if (!device_state_.executor || !device_state_.buffers.hold(task.part) ||
        !device_state_.buffers.serve_as(task.buffers)) {
      allocate(task);
      resident_.reset();
    }
    if (!resident_) device_state_.executor->keep_input(resident_.emplace(task.buffers.resident));
    may_have_added = task.part.in_place && writer_.adds();
    compute(task.part);
  } catch (const OutOfMemory& error) {
    if (may_have_added) std::rethrow_exception(named(task.part, error));
    if (plan_.follows_pieces) {
      throw DevicesBusy(
          fmt::format("{} ran out of memory beside its part of the vectors; try again when other "
                      "programs use less of it",
                      device_state_.label));
    }
    wait_for_drains();
    collect_findings();
    device_state_.executor.reset();
    scheduler_.ran_out_of_memory(device_, device_state_.buffers);
  } catch (const DeviceError& error) {
    std::rethrow_exception(named(task.part, error));
  }
}

void Worker::allocate(const Task& task) {
  wait_for_drains();
  const Stopwatch stopwatch;
  collect_findings();
  // The buffers grow where they can, so that alternating subsets of views do not allocate at every call.
  const Buffers grown = task.buffers.grown_to_hold(device_state_.buffers);
  const bool grows = device_state_.executor && !excess_of(job_, plan_.shares[device_].budget, grown);
  device_state_.executor.reset();
  device_state_.buffers = grows ? grown : task.buffers;
  device_state_.executor = device_state_.make_executor(device_state_.buffers);
  tally_.allocate_seconds += stopwatch.seconds();
}

void Worker::compute(const Part& part) {
  Executor& executor = *device_state_.executor;
  const Index tile = device_state_.buffers.tiles == 1 ? 0 : tally_.parts % 2;
  wait_and_rethrow(drains_[tile]);
  if (stream_) executor.join(*stream_);
  executor.begin(part, tile, writer_);
  // Freeing a large ring takes a while, so it lives until the last work of the part is under way.
  std::unique_ptr<ReadAhead> decoded;
  if (part.input.empty()) {
    meter_(job_.updates(part));
  } else {
    decoded = ring_for(part);
    add_steps(part, decoded.get());
  }
  executor.finish();
  if (scheduler_.failed() || stream_) return;
  const auto drain_it = [this, part, tile] { drain(part, tile); };
  if (device_state_.buffers.tiles == 0 && !plan_.follows_pieces) {
    // Without tiles, draining only waits for the GPU, which needs no thread unless other parts wait for this one.
    drains_[tile] = std::async(std::launch::deferred, drain_it);
  } else {
    if (!drain_thread_) {
      drain_thread_.emplace(1).submit([node = plan_.shares[device_].budget.device.numa_node] { run_near(node); });
    }
    drains_[tile] = drain_thread_->submit(drain_it);
  }
  ++tally_.parts;
  if (!part.input.empty()) tally_.kernels.insert(device_state_.buffers.kernel);
  tally_.values += static_cast<Index>(part.weight * static_cast<double>(part.output.count()));
}

std::unique_ptr<ReadAhead> Worker::ring_for(const Part& part) {
  const Box window = hull(part.input, resident_.value());
  if (HeadStart* const head_start = std::exchange(head_start_, nullptr)) {
    if (std::unique_ptr<ReadAhead> ring = head_start->take(job_.stored(window), plan_.read_threads)) return ring;
  }
  const Index views = cached_views(job_, plan_, window.y);
  if (views == 0) return nullptr;
  return std::make_unique<ReadAhead>(source_, job_.stored(window), views, transfer_pool_, plan_.read_threads);
}

void Worker::add_steps(const Part& part, ReadAhead* decoded) {
  const Source& source = decoded != nullptr ? static_cast<const Source&>(*decoded) : reader_;
  const double updates_per_sample = job_.updates(part) / static_cast<double>(part.input.count());
  const std::vector<StepInput> steps = job_.operation->steps_of(device_state_.buffers, part);
  for (std::size_t i = 0; i < steps.size() && !scheduler_.failed(); ++i) {
    if (decoded != nullptr && i + 1 < steps.size()) {
      // Two steps share views if they have a halo, or if they take different pixels of the same views.
      const Range views = job_.stored(steps[i].box(0)).z;
      const Range next_views = job_.stored(steps[i + 1].box(0)).z;
      decoded->keep({std::max(views.begin, next_views.begin), std::min(views.end, next_views.end)});
    }
    device_state_.executor->add(steps[i], updates_per_sample * static_cast<double>(steps[i].count()), source,
                                meter_);
  }
  if (decoded != nullptr) tally_.read_seconds += decoded->seconds();
}

/// Some of the part may already be written when draining fails, so no failure here is retried.
void Worker::drain(const Part& part, Index tile) {
  try {
    if (!scheduler_.wait_for_lower_ranks(part)) return;
    device_state_.executor->drain(part, tile, writer_);
    scheduler_.mark_written(part);
  } catch (const DeviceError& error) {
    scheduler_.fail(named(part, error));
  } catch (...) {
    scheduler_.fail(std::current_exception());
  }
}

void Worker::wait_for_drains() {
  for (std::future<void>& drained : drains_) wait_and_rethrow(drained);
}

void Worker::collect_findings() {
  if (!device_state_.executor) return;
  const Findings findings = device_state_.executor->take_findings();
  tally_.findings.compute_seconds += findings.compute_seconds;
  tally_.findings.bad_samples.merge(findings.bad_samples);
}

std::exception_ptr Worker::named(const Part& part, const DeviceError& error) const {
  return std::make_exception_ptr(PartFailed(
      fmt::format("{} failed on the part {}: {}", device_state_.label, describe(job_, part.output), error.what()),
      device_));
}

}  // namespace ctrecon
