#include "report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.hpp"
#include "base/units.hpp"
#include "ctrecon/version.hpp"
#include "options/choices.hpp"

namespace ctrecon::bench {
namespace {

/// Returns the median time and the highest peaks. With an even count, the median is the slower of the middle two.
Timing summary_of(std::vector<Timing> timings) {
  std::ranges::sort(timings, {}, &Timing::seconds);
  return {timings[timings.size() / 2].seconds,
          std::ranges::max(timings, {}, &Timing::peak_host_bytes).peak_host_bytes,
          std::ranges::max(timings, {}, &Timing::peak_gpu_bytes).peak_gpu_bytes};
}

}  // namespace

std::string table_heading() {
  return "case                    precision    seconds     GUPS    error  check  peak host   peak GPU  kernel      "
         "   devices\n";
}

std::string table_row(const Result& result) {
  const Timing timing = summary_of(result.measured.timings);
  const auto bytes = [](std::optional<Index> peak) { return peak ? format_bytes(*peak) : "-"; };
  std::string stages;
  for (const Stage& stage : result.measured.stages)
    stages += fmt::format("  {:<31} {:>10.6f}\n", stage.name + " alone", stage.seconds);
  return fmt::format("{:<23} {:<9} {:>10.6f} {:>8.2f} {:>8.2e}  {:<5} {:>10} {:>10}  {:<13}  {}\n{}", result.name,
                     name_of(result.options.precision), timing.seconds,
                     result.measured.updates / timing.seconds / 1e9, result.measured.deviation.rms,
                     result.measured.deviation.acceptable() ? "ok" : "WRONG", bytes(timing.peak_host_bytes),
                     bytes(timing.peak_gpu_bytes), result.measured.kernel.empty() ? "-" : result.measured.kernel,
                     result.options.devices.empty() ? "default" : result.options.devices, stages);
}

std::string as_json(std::span<const Result> results) {
  const auto bytes = [](std::optional<Index> peak) { return peak ? Json(*peak) : Json(); };
  Json rows = Json::array();
  for (const Result& result : results) {
    const Timing timing = summary_of(result.measured.timings);
    Json all_seconds = Json::array();
    for (const Timing& each : result.measured.timings) all_seconds.push_back(each.seconds);
    Json stages = Json::object();
    for (const Stage& stage : result.measured.stages) stages[stage.name] = stage.seconds;
    rows.push_back({{"case", result.name},
                    {"projector", result.projector.empty() ? Json() : Json(result.projector)},
                    {"devices", result.options.devices},
                    {"precision", name_of(result.options.precision)},
                    {"host_memory", result.options.host_memory},
                    {"kernel", result.measured.kernel},
                    {"seconds", timing.seconds},
                    {"seconds_alone", stages},
                    {"all_seconds", all_seconds},
                    {"gups", result.measured.updates / timing.seconds / 1e9},
                    {"peak_host_bytes", bytes(timing.peak_host_bytes)},
                    {"peak_gpu_bytes", bytes(timing.peak_gpu_bytes)},
                    {"voxels_checked", result.measured.values_checked},
                    {"rms_error", result.measured.deviation.rms},
                    {"worst_error", result.measured.deviation.worst},
                    {"allowed_rms_error", result.measured.deviation.allowed},
                    {"right", result.measured.deviation.acceptable()}});
  }
  const Json all = {
      {"version", version()}, {"machine", Json::parse(describe_devices(Format::json))}, {"results", rows}};
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace ctrecon::bench
