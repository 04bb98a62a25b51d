#include "engine/engine.hpp"

#include <algorithm>
#include <thread>

#include "base/notice.hpp"
#include "base/thread_placement.hpp"
#include "engine/frame_cache.hpp"
#include "engine/head_start.hpp"

namespace ctrecon {
namespace {

/// Passes progress and notices to the callbacks until the run is over.
void supervise(Scheduler& scheduler, const ProgressCallback& on_progress, const NoticeCallback& on_notice) {
  double shown = 0;
  for (bool over = false; !over;) {
    // The work on a part that is retried no longer counts as done, but the progress shown should never fall.
    shown = std::max(shown, scheduler.fraction_done());
    if (on_progress && !on_progress(shown)) throw Cancelled("stopped before the output was complete");
    over = scheduler.wait_until_over(std::chrono::milliseconds(100));
    for (const std::string& notice : scheduler.take_notices()) notify(on_notice, notice);
  }
}

std::string names_of(const Operation& operation, const std::set<int>& kernels) {
  std::string names;
  for (const int kernel : kernels)
    names.append(names.empty() ? "" : " and ").append(operation.kernel_traits(kernel).name);
  return names;
}

}  // namespace

Engine::Engine(const Job& job, Plan plan, std::vector<ExecutorFactory> factories, Index transfer_threads)
    : job_(job), plan_(std::move(plan)), transfer_pool_(transfer_threads) {
  for (std::size_t i = 0; i < factories.size(); ++i) {
    devices_.push_back({plan_.shares[i].budget.device.label(), std::move(factories[i])});
  }
}

RunReport Engine::run(const Source& source, Sink& sink, const ProgressCallback& on_progress,
                      const NoticeCallback& on_notice, HeadStart* head_start) {
  const auto has_work = [](const Share& share) { return !share.tiling.parts.empty(); };
  // A ring has only one reader, and a plan that keeps all decoded frames needs no ring.
  if (head_start != nullptr && (!plan_.cached_rows.empty() || std::ranges::count_if(plan_.shares, has_work) != 1))
    std::exchange(head_start, nullptr)->drop();

  std::optional<FrameCache> cache;
  if (!plan_.cached_rows.empty()) {
    cache.emplace(source, job_.stored({job_.input().x, plan_.cached_rows, job_.input().z}),
                  job_.source.decoded_chunk.value()[0]);
  }
  const Source& frames = cache ? *cache : source;

  Scheduler scheduler(job_, plan_);
  std::vector<Worker::Tally> tallies(devices_.size());
  {
    std::deque<Worker> workers;
    std::vector<std::jthread> threads;
    try {
      for (std::size_t i = 0; i < devices_.size(); ++i) {
        Worker& worker = workers.emplace_back(job_, plan_, i, devices_[i], scheduler, frames, sink, transfer_pool_,
                                              has_work(plan_.shares[i]) ? head_start : nullptr);
        threads.emplace_back([&worker, &tally = tallies[i], node = plan_.shares[i].budget.device.numa_node] {
          run_near(node);
          tally = worker.run();
        });
      }
      supervise(scheduler, on_progress, on_notice);
    } catch (...) {
      scheduler.fail(std::current_exception());
    }
  }
  scheduler.rethrow_failure();
  if (on_progress && !on_progress(1)) throw Cancelled("stopped as the output was completed");

  RowCounts bad_samples;
  for (const Worker::Tally& tally : tallies) bad_samples.merge(tally.findings.bad_samples);
  const Index columns = job_.source.stages ? job_.source.stages->counted_columns() : job_.input().x.size();
  notify_of_bad_samples(on_notice, bad_samples.rows(), columns * job_.input().z.size());

  RunReport report{.values = job_.wanted().count()};
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    const Worker::Tally& tally = tallies[i];
    report.setup_seconds = std::max(report.setup_seconds, tally.allocate_seconds);
    report.read_seconds = std::max(report.read_seconds, tally.read_seconds);
    report.compute_seconds = std::max(report.compute_seconds, tally.findings.compute_seconds);
    report.write_seconds = std::max(report.write_seconds, tally.write_seconds);
    report.devices.push_back({devices_[i].label, tally.parts,
                              static_cast<double>(tally.values) / static_cast<double>(job_.wanted().count())});
    if (plan_.shares[i].budget.device.gpu) report.devices.back().kernel = names_of(*job_.operation, tally.kernels);
  }
  return report;
}

void Engine::enqueue(const Source& source, Sink& sink, GpuStream stream, const NoticeCallback& on_notice) {
  Scheduler scheduler(job_, plan_);
  Worker(job_, plan_, 0, devices_[0], scheduler, source, sink, transfer_pool_).run(stream);
  for (const std::string& notice : scheduler.take_notices()) notify(on_notice, notice);
  scheduler.rethrow_failure();
}

}  // namespace ctrecon
