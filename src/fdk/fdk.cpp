#include "ctrecon/fdk.hpp"

#include "base/notice.hpp"
#include "devices/array_streams.hpp"
#include "devices/device_set.hpp"
#include "devices/host.hpp"
#include "devices/machine_file.hpp"
#include "fdk/scan_reconstruction.hpp"
#include "plan/explain.hpp"

namespace ctrecon {

struct Fdk::State {
  State(const Geometry& geometry, const Grid& grid, const FdkOptions& options)
      : scan_shape(geometry.shape()), volume_shape(grid.shape()), reconstruction(geometry, grid, options) {}

  Shape scan_shape;
  Shape volume_shape;
  Reconstruction reconstruction;
};

Fdk::Fdk(const Geometry& geometry, const Grid& grid, const FdkOptions& options)
    : state_(std::make_unique<State>(geometry, grid, options)) {}
Fdk::Fdk(Fdk&& other) noexcept = default;
Fdk& Fdk::operator=(Fdk&& other) noexcept = default;
Fdk::~Fdk() = default;

RunReport Fdk::operator()(ConstArrayView line_integrals, ArrayView volume) {
  const std::unique_ptr<Source> source = array_source(line_integrals, state_->scan_shape);
  const std::unique_ptr<Sink> sink = array_sink(volume, state_->volume_shape);
  check_apart(line_integrals, volume);
  return state_->reconstruction.run(*source, *sink);
}

Array fdk(const Scan& scan, const Grid& grid, const FdkOptions& options) {
  ScanReconstruction reconstruction(scan, grid, options, {{0, grid.size().z()}});
  Array volume(grid.shape());
  reconstruction.run(*array_sink(volume, grid.shape()));
  return volume;
}

std::string plan(const Scan& scan, const Grid& grid, const FdkOptions& options, const PlanOptions& plan_options) {
  const Job job = ScanReconstruction::job_for(scan, grid, options);
  Device host = host_device();
  std::vector<Device> devices;
  if (plan_options.machine.empty()) {
    DeviceSet opened(options.devices, options.on_notice);
    opened.measure_speeds();
    devices = opened.describe();
  } else {
    const Machine machine = read_machine(plan_options.machine);
    devices = as_separate_devices(options.devices.empty() ? default_choices(machine)
                                                          : choose_devices(options.devices, machine));
    for (const Device& device : machine.devices) {
      if (!device.gpu) host = device;
    }
  }
  const Plan split = make_plan(job, devices, host_budget(options.host_memory, host));
  for (const std::string& notice : split.notices) notify(options.on_notice, notice);
  return explain(job, split, plan_options.format);
}

}  // namespace ctrecon
