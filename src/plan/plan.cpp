#include "plan/plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ctrecon/errors.hpp"
#include "options/messages.hpp"
#include "plan/budgets.hpp"
#include "plan/cost.hpp"
#include "plan/decoding.hpp"
#include "plan/division.hpp"
#include "plan/fitness.hpp"
#include "plan/resident_shares.hpp"

namespace ctrecon {
namespace {

/// A GPU with less free memory than this may fail to load its kernels.
constexpr Index kLeastFreeGpuBytes = 64 * kMiB;

const char* input_name(const Job& job) { return job.operation->writes_scan ? "volume" : "scan"; }

/// Shares the job among the usable devices. If some of them turn out to be unfit, it sets their problems and
/// returns nothing, and the caller tries again.
std::optional<Plan> try_plan(const Job& job, std::vector<Device>& devices, Index host_bytes, double listed_speed) {
  const std::vector<Budget> budgets = budget_devices(job, devices, host_bytes);
  if (std::ranges::none_of(devices, [](const Device& device) { return device.problem.empty(); }))
    refuse_devices(devices);
  if (std::optional<Plan> resident = plan_resident_shares(job, budgets)) return resident;

  std::vector<Candidate> candidates = divide_by_speed(job, devices, budgets);
  if (leave_out_the_unfit(job, candidates) ||
      leave_out_heavy_readers(job, devices, budgets, candidates, listed_speed))
    return std::nullopt;
  balance_by_cost(job, candidates, listed_speed);

  Plan plan;
  for (const Budget& budget : budgets) {
    Share& share = plan.shares.emplace_back();
    share.budget = budget;
    share.left_out = budget.device.problem;
  }
  for (const Candidate& candidate : candidates) {
    Tiling& tiling = plan.shares[&candidate.device - devices.data()].tiling;
    tiling = tile(job, candidate.budget, candidate.output, candidate.cutting);
    if (tiling.excess) {
      leave_out_as_too_small(job, candidate, *tiling.excess);
      return std::nullopt;
    }
  }
  return plan;
}

Plan plan_within(const Job& job, std::span<const Device> listed, Index host_bytes) {
  std::vector<Device> devices(listed.begin(), listed.end());
  // A card that is nearly full of the job's own vectors has had room set aside for its buffers.
  const auto holds_a_piece = [&](const Device& device) {
    return std::ranges::any_of(job.sink.pieces, [&](const Piece& piece) { return piece.home.gpu == device.gpu; }) ||
           std::ranges::any_of(job.source.pieces, [&](const Piece& piece) { return piece.home.gpu == device.gpu; });
  };
  for (Device& device : devices) {
    if (device.gpu && device.problem.empty() && !holds_a_piece(device) &&
        device.free_bytes < std::min(kLeastFreeGpuBytes, device.memory_cap) &&
        device.free_bytes < device.total_bytes) {
      device.problem = fmt::format("only {} of its memory is free", format_bytes(device.free_bytes));
      device.busy = true;
    }
  }
  double listed_speed = 0;
  for (const Device& device : devices) listed_speed += device.problem.empty() ? device.speed : 0;
  while (true) {
    if (std::optional<Plan> plan = try_plan(job, devices, host_bytes, listed_speed)) return *std::move(plan);
  }
}

std::optional<Plan> plan_if_possible(const Job& job, std::span<const Device> devices, Index host_bytes) {
  try {
    return plan_within(job, devices, host_bytes);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Returns the host memory of all reading threads but the first, if each device reads with `threads` threads. Each
/// device has one thread of its own, and the other threads come from one shared pool.
Index bytes_for_readers(const Job& job, Index threads, Index devices) {
  return job.sharers * (std::min(threads * devices, kTransferThreads + devices) - 1) * job.source.thread_bytes;
}

/// Plans with room for decoded frames, which may take half of the host memory that is not fixed. Each device keeps
/// the views that it is about to read. If the split would still decode the scan again and again, the whole scan is
/// cached instead.
Plan plan_for_compressed(const Job& job, std::span<const Device> devices, Index host_bytes, Index read_threads) {
  const Range rows = job.operation->part_of(job.wanted()).input.y;
  if (rows.empty()) return plan_within(job, devices, host_bytes);
  const Index allowed = std::max<Index>(host_bytes - fixed_host_bytes(job), 0) / 2;
  const Index all_bytes = decoded_bytes(job, rows);
  const Index frame_cache_bytes = std::min(
      all_bytes / job.input().z.size() * std::min(job.source.views_to_decode(read_threads), job.input().z.size()),
      allowed / std::ssize(devices));
  std::optional<Plan> with_caches =
      plan_if_possible(job, devices, host_bytes - frame_cache_bytes * std::ssize(devices));
  if (with_caches) with_caches->frame_cache_bytes = frame_cache_bytes;
  Plan plan = with_caches ? *std::move(with_caches) : plan_within(job, devices, host_bytes);
  plan.read_threads = read_threads;

  const double times = decodings(job, plan, rows);
  if (times < 1.5) return plan;
  if (all_bytes <= allowed) {
    Job from_cache = job;
    from_cache.source.decoded_chunk.reset();
    if (std::optional<Plan> cached = plan_if_possible(from_cache, devices, host_bytes - all_bytes)) {
      cached->cached_rows = rows;
      return *std::move(cached);
    }
  }
  const Index wanted = bytes_for_readers(job, kTransferThreads, std::ssize(devices)) +
                       std::max(fixed_host_bytes(job) + 2 * all_bytes, host_bytes_of(job, plan) + all_bytes);
  plan.notices.push_back(
      format_message("the {0} is compressed and must be split, so each frame is decompressed about {1:.0f} times; "
                     "`host_memory={2}MiB|'{2}MiB'` or an uncompressed {0} would avoid that",
                     input_name(job), times, ceil_div(wanted, kMiB)));
  return plan;
}

/// Plans with as many reading threads as fit in a quarter of the host memory that is not fixed. If the job does not
/// fit beside them, it gets one thread.
Plan plan_with_readers(const Job& job, std::span<const Device> devices, Index host_bytes) {
  const auto plan_with = [&](Index threads, Index bytes) {
    Plan plan = job.source.decoded_chunk ? plan_for_compressed(job, devices, host_bytes - bytes, threads)
                                         : plan_within(job, devices, host_bytes - bytes);
    plan.read_threads = threads;
    plan.reader_bytes = bytes / job.sharers;
    return plan;
  };
  const Index allowed = (host_bytes - job.sharers * fixed_host_bytes(job)) / 4;
  Index threads = job.source.parallel ? kTransferThreads : 1;
  while (threads > 1 && bytes_for_readers(job, threads, std::ssize(devices)) > allowed) --threads;
  const Index bytes = std::clamp<Index>(allowed, 0, bytes_for_readers(job, threads, std::ssize(devices)));
  try {
    return plan_with(threads, bytes);
  } catch (const InputError&) {
    if (bytes == 0) throw;
    return plan_with(1, 0);
  }
}

}  // namespace

Plan make_plan(const Job& job, std::span<const Device> devices, Index host_bytes) {
  for (const Storage* storage : {&job.source, &job.sink}) {
    if (storage->limits.host_bytes > 0) host_bytes = std::min(host_bytes, storage->limits.host_bytes);
  }
  Plan plan = plan_with_readers(job, devices, host_bytes);
  for (const Share& share : plan.shares) {
    const Device& device = share.budget.device;
    if (!share.left_out.empty()) {
      plan.notices.push_back(fmt::format("{} is left out: {}", device.label(), share.left_out));
    }
    if (share.tiling.limit != Limit::memory) continue;
    const Cost cost(job, device, share.tiling);
    if (cost.passes >= 2 && cost.read_seconds() > std::max(cost.compute_seconds, 10.0)) {
      plan.notices.push_back(
          fmt::format("in parts that fit {}, {} reads the {} {:.0f} times, which will set its pace; "
                      "more memory would make it faster",
                      format_bytes(share.budget.bytes), device.label(), input_name(job), cost.passes));
    }
  }
  return plan;
}

Index host_bytes_of(const Job& job, const Plan& plan) {
  Index bytes = fixed_host_bytes(job) + plan.reader_bytes + decoded_bytes(job, plan.cached_rows);
  for (const Share& share : plan.shares) {
    if (share.tiling.parts.empty()) continue;
    const Device& device = share.budget.device;
    bytes +=
        plan.frame_cache_bytes + (device.gpu ? (kUploadSlots + kDownloadSlots) * share.tiling.buffers.slot_bytes
                                             : Allocations(job, device, share.tiling.buffers).total());
  }
  return bytes;
}

}  // namespace ctrecon
