#include "plan/plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "ctrecon/errors.hpp"
#include "plan/budgets.hpp"
#include "plan/shares.hpp"

namespace ctrecon {
namespace {

/// With less free, a GPU cannot be relied on to load its kernels.
constexpr Index kLeastFreeGpuBytes = 64 * kMiB;

double expected_seconds(const Job& job, const Share& share) {
  // Filtering one pixel takes about as long as this many voxel updates.
  const double updates_per_pixel = share.budget.device.gpu ? 16 : 100;
  double updates = 0;
  for (const Part& part : share.tiling.parts) {
    const auto pixels = static_cast<double>(part.rows.size() * job.columns() * job.views());
    updates += job.updates(part.voxels) + updates_per_pixel * pixels;
  }
  return updates / (share.budget.device.speed * 1e9);
}

Index slabs_wanted(const Job& job, const Device& device, const Box& voxels, bool alone) {
  if (job.source.decoded_chunk) return 1;
  if (!alone) return 4;
  if (!device.gpu || in_place(job.sink, device)) return 1;
  // Slabs share rows, which are then read twice. That pays only if each slab computes for some 20 ms.
  constexpr double kLeastSlabUpdates = 2e10;
  return static_cast<Index>(std::clamp(job.updates(voxels) / kLeastSlabUpdates, 1.0, 8.0));
}

bool limited_by_other_users(const Job& job, const Budget& budget, const Box& voxels) {
  const Device& device = budget.device;
  Budget if_empty = budget;
  if_empty.bytes = gpu_bytes_to_plan(std::min(device.total_bytes, device.memory_cap));
  return device.gpu && if_empty.bytes > budget.bytes && !tile(job, if_empty, voxels).excess;
}

void leave_out_as_too_small(const Job& job, const Box& voxels, const Budget& budget, Device& device,
                            Excess excess) {
  if (excess.limit == Limit::texture_width || excess.limit == Limit::texture_height) {
    device.problem = fmt::format(
        "a part needs a {} of {}, but the limit is {}; raise texture= in --devices, or "
        "reconstruct a smaller region with --size",
        name_of(excess.limit), excess.needed, excess.allowed);
    return;
  }
  device.busy = limited_by_other_users(job, budget, voxels);
  const bool capped = device.memory_cap <= (device.gpu ? device.free_bytes : budget.bytes);
  const char* remedy = "reconstruct a smaller region with --size";
  if (excess.limit == Limit::memory && capped) {
    remedy = "raise memory= in --devices";
  } else if (excess.limit == Limit::memory && !device.gpu) {
    remedy = "raise --host-memory";
  } else if (device.busy) {
    remedy = "other programs hold the rest";
  }
  device.problem = fmt::format("the smallest part needs {}, but {} can be used; {}", format_bytes(excess.needed),
                               format_bytes(excess.allowed), remedy);
}

[[noreturn]] void refuse(std::span<const Device> devices) {
  std::string reasons;
  for (const Device& device : devices) reasons += fmt::format("\n  {}: {}", device.label(), device.problem);
  if (std::ranges::any_of(devices, &Device::busy)) {
    throw DevicesBusy("the GPUs are too full just now; try again later, or choose others with --devices" + reasons);
  }
  throw InputError("no device can run this job" + reasons);
}

/// Finds a device whose small parts would more than double the time of a long job, and leaves it out.
bool leave_out_a_hindrance(const Plan& plan, std::vector<std::size_t> used, std::vector<Device>& devices) {
  const auto seconds = [&](std::size_t i) { return plan.shares[i].expected_seconds; };
  std::ranges::sort(used, {}, seconds);
  const std::size_t slowest = used.back();
  double all_speed = 0;
  for (const std::size_t i : used) all_speed += devices[i].speed;
  // The least time in which the quickest few would do it all. There may be several hindrances.
  double without = seconds(slowest);
  double speed = 0;
  for (const std::size_t i : used) {
    speed += devices[i].speed;
    if (seconds(i) > 0) without = std::min(without, seconds(i) * all_speed / speed);
  }
  if (seconds(slowest) < std::max(2 * without, 2.0)) return false;
  devices[slowest].problem =
      fmt::format("it is too small to help: its share would take {:.1f} s, and the others need {:.1f} s for all",
                  seconds(slowest), without);
  return true;
}

/// Shares the job among the usable devices, or finds one more that is not and returns nothing.
std::optional<Plan> try_plan(const Job& job, std::vector<Device>& devices, Index host_bytes) {
  Plan plan;
  std::vector<std::size_t> used;
  std::vector<double> speeds;
  for (const Budget& budget : budget_devices(job, devices, host_bytes)) {
    if (budget.device.problem.empty()) {
      used.push_back(plan.shares.size());
      speeds.push_back(budget.device.speed);
    }
    Share& share = plan.shares.emplace_back();
    share.budget = budget;
    share.left_out = budget.device.problem;
  }
  if (used.empty()) refuse(devices);

  const std::vector<Box> boxes = share_out(job.rays.volume, speeds);
  for (std::size_t i = 0; i < used.size(); ++i) {
    if (boxes[i].count() == 0) continue;
    Share& share = plan.shares[used[i]];
    Device& device = devices[used[i]];
    share.tiling = tile(job, share.budget, boxes[i], slabs_wanted(job, device, boxes[i], used.size() == 1));
    if (share.tiling.excess) {
      leave_out_as_too_small(job, boxes[i], share.budget, device, *share.tiling.excess);
      return std::nullopt;
    }
    share.expected_seconds = expected_seconds(job, share);
  }
  if (leave_out_a_hindrance(plan, used, devices)) return std::nullopt;
  return plan;
}

Plan plan_within(const Job& job, std::span<const Device> listed, Index host_bytes) {
  std::vector<Device> devices(listed.begin(), listed.end());
  for (Device& device : devices) {
    if (device.gpu && device.problem.empty() &&
        device.free_bytes < std::min(kLeastFreeGpuBytes, device.memory_cap) &&
        device.free_bytes < device.total_bytes) {
      device.problem = fmt::format("only {} of its memory is free", format_bytes(device.free_bytes));
      device.busy = true;
    }
  }
  while (true) {
    if (std::optional<Plan> plan = try_plan(job, devices, host_bytes)) return *std::move(plan);
  }
}

std::optional<Plan> plan_if_possible(const Job& job, std::span<const Device> devices, Index host_bytes) {
  try {
    return plan_within(job, devices, host_bytes);
  } catch (const Error&) {
    return std::nullopt;
  }
}

Index cache_bytes(const Job& job, Range rows) {
  return job.views() * rows.size() * job.columns() * size_of(job.source.type);
}

/// How many times, on average, the plan decodes each chunk that holds some of `all_rows`.
double decodings(const Job& job, const Plan& plan, Range all_rows) {
  if (!job.source.decoded_chunk || all_rows.empty()) return 0;
  const Index chunk_rows = (*job.source.decoded_chunk)[1];
  const auto chunks = [&](Range rows) {
    return ceil_div(rows.end, chunk_rows) - rows.begin / chunk_rows;
  };
  Index decoded = 0;
  for (const Share& share : plan.shares) {
    for (const Part& part : share.tiling.parts) decoded += chunks(part.rows);
  }
  return static_cast<double>(decoded) / static_cast<double>(chunks(all_rows));
}

}  // namespace

Plan make_plan(const Job& job, std::span<const Device> devices, Index host_bytes) {
  Plan plan = plan_within(job, devices, host_bytes);

  const Range rows = job.source.decoded_chunk ? part_of(job, job.rays.volume).rows : Range{};
  if (const double times = decodings(job, plan, rows); times >= 1.5) {
    // The cache may take half of the host memory that is free to share out.
    const Index wanted = fixed_host_bytes(job) + 2 * cache_bytes(job, rows);
    std::optional<Plan> cached;
    if (wanted <= host_bytes) cached = plan_if_possible(job, devices, host_bytes - cache_bytes(job, rows));
    if (cached) {
      plan = *std::move(cached);
      plan.cached_rows = rows;
    } else {
      plan.notices.push_back(
          fmt::format("the scan is compressed and must be split, so each frame is decompressed about {:.0f} times; "
                      "--host-memory {}MiB or an uncompressed scan would avoid that",
                      times, ceil_div(std::max(wanted, host_bytes_of(job, plan) + cache_bytes(job, rows)), kMiB)));
    }
  }
  for (const Share& share : plan.shares) {
    if (share.left_out.empty()) continue;
    plan.notices.push_back(fmt::format("{} is left out: {}", share.budget.device.label(), share.left_out));
  }
  return plan;
}

Index host_bytes_of(const Job& job, const Plan& plan) {
  Index bytes = fixed_host_bytes(job) + cache_bytes(job, plan.cached_rows);
  for (const Share& share : plan.shares) {
    if (share.tiling.parts.empty()) continue;
    const Device& device = share.budget.device;
    bytes += device.gpu ? (kUploadSlots + kDownloadSlots) * share.tiling.buffers.slot_bytes
                        : Allocations(job, device, share.tiling.buffers).total();
  }
  return bytes;
}

}  // namespace ctrecon
