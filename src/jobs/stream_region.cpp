#include "jobs/stream_region.hpp"

#include <atomic>

#include "base/thread_pool.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "devices/host.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// The threads beyond the number of cores, which keep the cores busy while others wait for the disk.
constexpr Index kWaitingThreads = 2;
constexpr const char* kStoppedEarly = "stopped before the output was complete";

struct StreamPlan {
  std::vector<Box> blocks{};
  /// The number of blocks that are in work at once.
  Index threads = 1;
};

StreamPlan plan_stream(const BinnedRegion& region, const std::vector<Box>& boxes, const Storage& receiver,
                       Index host_memory) {
  const Device host = host_device();
  const Index budget = host_budget(host_memory, host);
  const Index fixed_bytes = region.stored().source->storage().host_bytes + receiver.host_bytes;
  StreamPlan plan;
  Index block_bytes = 1;
  for (const Box& box : boxes) {
    // Two blocks should fit, so that one is read while the other is written.
    for (const Box& block : region.blocks_of(box, (budget - fixed_bytes) / 3)) {
      plan.blocks.push_back(block);
      block_bytes = std::max(block_bytes, region.bytes_to_read(shape_of(block)));
    }
  }
  if (fixed_bytes + block_bytes > budget) {
    throw InputError(
        format_message("this job needs at least {} of host memory, but may use {}; raise `host_memory`",
                       format_bytes(fixed_bytes + block_bytes), format_bytes(budget)));
  }
  // A quarter of the spare memory is left for the program itself, and for what the allocator keeps.
  const Index fitting = std::max<Index>((budget - fixed_bytes) / 4 * 3 / block_bytes, 1);
  plan.threads =
      std::min({fitting, host.processors + kWaitingThreads, kTransferThreads, Index{std::ssize(plan.blocks)}});
  return plan;
}

}  // namespace

void stream_region(const BinnedRegion& region, const std::vector<Box>& boxes, const BlockReceiver& receiver,
                   Index host_memory, const ProgressCallback& on_progress) {
  const StreamPlan plan = plan_stream(region, boxes, receiver.storage, host_memory);
  const Index count = std::ssize(plan.blocks);
  if (count == 0) return;
  const bool reads_in_parallel = region.stored().source->storage().parallel;

  Index finished = 0;
  const auto report = [&] {
    if (on_progress && !on_progress(static_cast<double>(finished) / static_cast<double>(count)))
      throw Cancelled(kStoppedEarly);
  };
  std::atomic<bool> has_failed = false;
  const auto end_after_failure = [&] {
    if (has_failed) throw Cancelled(kStoppedEarly);
  };
  const auto read = [&](const Box& block, BinnedRegion::Buffers& into, const std::function<void()>& between_reads) {
    receiver.take_stored ? region.read_samples(region.stored_box(block), into.samples)
                         : region.read(block, into, between_reads);
  };
  std::mutex receiver_mutex;
  std::vector<BinnedRegion::Buffers> buffers(plan.threads);
  std::vector<std::future<void>> tasks(plan.threads);
  // The pool waits for its tasks when it is destroyed, so it comes after all that they use.
  ThreadPool pool(plan.threads);

  const auto finish_oldest = [&] {
    std::future<void>& task = tasks[finished % plan.threads];
    while (task.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) report();
    task.get();
    ++finished;
    report();
  };
  try {
    for (Index i = 0; i < count; ++i) {
      if (i >= plan.threads) finish_oldest();
      const Box* const block = &plan.blocks[i];
      BinnedRegion::Buffers* const own = &buffers[i % plan.threads];
      if (!reads_in_parallel) read(*block, *own, report);
      tasks[i % plan.threads] = pool.submit([&, block, own] {
        if (reads_in_parallel) read(*block, *own, end_after_failure);
        std::unique_lock lock(receiver_mutex, std::defer_lock);
        if (!receiver.storage.parallel) lock.lock();
        if (receiver.take_stored) return receiver.take_stored(*block, own->samples.data());
        receiver.take(*block, own->values.data());
      });
    }
    while (finished < count) finish_oldest();
  } catch (...) {
    has_failed = true;
    throw;
  }
}

}  // namespace ctrecon
