#include "fdk/reconstruction.hpp"

#include "base/notice.hpp"
#include "base/stopwatch.hpp"
#include "devices/device_set.hpp"
#include "devices/host.hpp"
#include "engine/engine.hpp"

namespace ctrecon {

struct Reconstruction::State {
  State(const Geometry& geometry, const Grid& grid, FdkOptions given, FaultHook hook)
      : options(std::move(given)),
        fault_hook(std::move(hook)),
        host_bytes(host_budget(options.host_memory, host)),
        tables(geometry, grid, options),
        devices(options.devices, options.on_notice) {}

  void plan_for(const Storage& source, const Storage& sink) {
    engine.reset();  // first, so that its memory counts as free
    if (devices.any_busy()) devices.reopen();
    if (devices.size() > 1) devices.measure_speeds();
    tables.job.source = source;
    tables.job.sink = sink;
    Plan plan = make_plan(tables.job, devices.describe(), host_bytes);
    for (const std::string& notice : plan.notices) notify(options.on_notice, notice);

    std::vector<ExecutorFactory> factories;
    for (std::size_t i = 0; i < devices.size(); ++i) {
      factories.emplace_back([this, i, device = plan.shares[i].budget.device](const Buffers& buffers) {
        return devices.backend(i)->make_executor({tables, device, buffers, options.precision, fault_hook});
      });
    }
    // More threads than this copy no faster.
    constexpr Index kMaxTransferThreads = 16;
    engine.emplace(tables.job, std::move(plan), std::move(factories),
                   std::min(host.processors, kMaxTransferThreads));
  }

  const FdkOptions options;
  const FaultHook fault_hook;
  const Device host = host_device();
  const Index host_bytes;
  FdkTables tables;
  DeviceSet devices;
  std::optional<Engine> engine;
};

Reconstruction::Reconstruction(const Geometry& geometry, const Grid& grid, FdkOptions options,
                               Normalization normalization, FaultHook fault_hook)
    : state_(std::make_unique<State>(geometry, grid, std::move(options), std::move(fault_hook))) {
  state_->tables.job.has_flat_images = !normalization.gain_image.empty();
  state_->tables.normalization = std::move(normalization);
}

Reconstruction::~Reconstruction() = default;

RunReport Reconstruction::run(const Source& source, Sink& sink) {
  const Stopwatch stopwatch;
  const Job& job = state_->tables.job;
  if (!state_->engine || job.source != source.storage() || job.sink != sink.storage()) {
    state_->plan_for(source.storage(), sink.storage());
  }
  const double planning_seconds = stopwatch.seconds();
  RunReport report = state_->engine->run(source, sink, state_->options.on_progress, state_->options.on_notice);
  report.setup_seconds += planning_seconds;
  report.seconds = stopwatch.seconds();
  return report;
}

}  // namespace ctrecon
