#include "plan/explain.hpp"

#include <fmt/core.h>

#include <cmath>

#include "base/json.hpp"
#include "plan/cost.hpp"
#include "plan/decoding.hpp"

namespace ctrecon {
namespace {

struct Totals {
  Totals(const Job& job, const Plan& plan) {
    std::vector<Cost> costs;
    // Only a device with several parts has any to give up.
    bool share_work = may_take_over_work(job, plan);
    for (const Share& share : plan.shares) {
      if (share.tiling.parts.empty()) continue;
      const Cost& cost = costs.emplace_back(job, share.budget.device, share.tiling);
      passes += cost.passes;
      share_work &= share.tiling.count > 1;
    }
    seconds = seconds_together(costs, share_work);
    if (!plan.cached_rows.empty()) {
      passes = static_cast<double>(plan.cached_rows.size()) / static_cast<double>(job.input().y.size());
    } else if (job.source.decoded_chunk && passes > 0) {
      passes = std::max(passes, decodings(job, plan, job.input().y));
    }
  }

  double seconds = 0;
  double passes = 0;  ///< the number of times that the scan is read
};

Index device_bytes(const Job& job, const Share& share) {
  return share.tiling.parts.empty() ? 0 : Allocations(job, share.budget.device, share.tiling.buffers).total();
}

std::string as_json(const Job& job, const Plan& plan) {
  const auto ends = [](Range range) { return Json::array({range.begin, range.end}); };
  Json devices = Json::array();
  Json parts = Json::array();
  for (const Share& share : plan.shares) {
    const Buffers& buffers = share.tiling.buffers;
    for (const Part& part : share.tiling.parts) {
      parts.push_back({{"device", devices.size()},
                       {"x", ends(part.output.x)},
                       {"y", ends(part.output.y)},
                       {"z", ends(part.output.z)},
                       {"views", ends(part.input.empty() ? job.operation->scan.z : part.input.z)},
                       {"rows", ends(job.corrected(part.input).y)},
                       {"texture", {buffers.width, buffers.height, buffers.layers}},
                       {"bytes", device_bytes(job, share)}});
    }
    const Cost cost(job, share.budget.device, share.tiling);
    devices.push_back({{"name", share.budget.device.name},
                       {"speed", share.budget.device.speed},
                       {"budget_bytes", share.budget.bytes},
                       {"limit", share.tiling.limit == Limit::overlap ? "none" : name_of(share.tiling.limit)},
                       {"kernel", job.operation->kernel_traits(buffers.kernel).name},
                       {"expected_seconds", cost.seconds()},
                       {"resident_rows", buffers.resident.empty() ? Json() : ends(buffers.resident.y)},
                       {"read_bytes", std::llround(cost.read_bytes)},
                       {"written_bytes", std::llround(cost.write_bytes)},
                       {"left_out", share.left_out.empty() ? Json() : Json(share.left_out)}});
  }
  const Totals totals(job, plan);
  const Json all = {{"expected_seconds", seconds_to_start(plan) + totals.seconds},
                    {"passes_over_scan", totals.passes},
                    {"host_bytes", host_bytes_of(job, plan)},
                    {"devices", devices},
                    {"parts", parts}};
  return all.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string share_as_text(const Job& job, const Share& share) {
  const Device& device = share.budget.device;
  if (!share.left_out.empty()) return fmt::format("{}: left out; {}\n", device.label(), share.left_out);
  const std::vector<Part>& parts = share.tiling.parts;
  if (parts.empty()) return fmt::format("{}: idle, as its share rounds to nothing\n", device.label());

  const Box& first = parts.front().output;
  const Box& last = parts.back().output;
  const Box all{{first.x.begin, last.x.end}, {first.y.begin, last.y.end}, {first.z.begin, last.z.end}};
  const Buffers& buffers = share.tiling.buffers;
  const KernelTraits kernel = job.operation->kernel_traits(buffers.kernel);
  const Cost cost(job, device, share.tiling);
  const Range kept = buffers.resident.y;
  return fmt::format(
      "{}: {:.1f}% of the voxels at {:.4g} GUPS, {:.3g} s\n"
      "  voxels         {}\n"
      "  parts          {}, of up to {} x {} x {} voxels\n"
      "  kernel         {}\n"
      "  texture        {} columns x {} rows x {} views\n"
      "  transfers      {} in, {} out{}\n"
      "  memory         {} of {} allowed\n"
      "  binding limit  {}\n",
      device.label(), 100 * job.updates(all) / job.updates(job.output()), device.speed, cost.seconds(),
      describe(job, all), parts.size(), first.x.size(), first.y.size(), first.z.size(), kernel.name, buffers.width,
      buffers.height, buffers.layers * kernel.views_per_layer, format_bytes(std::llround(cost.read_bytes)),
      format_bytes(std::llround(cost.write_bytes)),
      kept.empty() ? "" : fmt::format("; rows {}:{} stay on the card", kept.begin, kept.end),
      format_bytes(device_bytes(job, share)), format_bytes(share.budget.bytes), name_of(share.tiling.limit));
}

std::string as_text(const Job& job, const Plan& plan) {
  const Box& volume = job.operation->volume;
  const Box scan = job.corrected(job.operation->scan);
  std::string text =
      fmt::format("Scan    {} views x {} rows x {} columns, {}\nVolume  {} x {} x {} voxels, {}\n\n", scan.z.size(),
                  scan.y.size(), scan.x.size(),
                  format_bytes(job.stored(job.operation->scan).count() * size_of(job.source.type)), volume.x.size(),
                  volume.y.size(), volume.z.size(), format_bytes(volume.count() * kFloatBytes));
  for (const Share& share : plan.shares) text += share_as_text(job, share);
  const Totals totals(job, plan);
  return text + fmt::format(
                    "\nExpected time  {:.3g} s, reading at {:.3g} GB/s and writing at {:.3g} GB/s\n"
                    "Reading        {:.2f} times the scan\n"
                    "Host memory    {}\n",
                    seconds_to_start(plan) + totals.seconds, read_rate(job.source) / 1e9,
                    write_rate(job.sink) / 1e9, totals.passes, format_bytes(host_bytes_of(job, plan)));
}

}  // namespace

double seconds_to_start(const Plan& plan) {
  constexpr double kSecondsForCuda = 0.3;
  constexpr double kSecondsPerGpu = 0.05;
  const auto gpus = std::ranges::count_if(
      plan.shares, [](const Share& share) { return share.budget.device.gpu && !share.tiling.parts.empty(); });
  return gpus > 0 ? kSecondsForCuda + kSecondsPerGpu * static_cast<double>(gpus) : 0;
}

double expected_seconds(const Job& job, const Plan& plan) { return Totals(job, plan).seconds; }

std::string explain(const Job& job, const Plan& plan, Format format) {
  switch (format) {
    case Format::text: return as_text(job, plan);
    case Format::json: return as_json(job, plan);
  }
  __builtin_unreachable();
}

std::string describe(const Job& job, const Box& output) {
  const auto text = [](Range range) { return fmt::format("{}:{}", range.begin, range.end); };
  if (job.operation->writes_scan) {
    return fmt::format("views {}, rows {}, columns {}", text(output.z), text(output.y), text(output.x));
  }
  return fmt::format("x {}, y {}, z {}", text(output.x), text(output.y), text(output.z));
}

}  // namespace ctrecon
