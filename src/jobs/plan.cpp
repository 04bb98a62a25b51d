#include "base/notice.hpp"
#include "devices/device_set.hpp"
#include "devices/host.hpp"
#include "devices/machine_file.hpp"
#include "jobs/scan_reconstruction.hpp"
#include "plan/explain.hpp"

namespace ctrecon {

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
  for (Device& device : devices) {
    if (plan_options.format == Format::text) device.name = printable(device.name);
  }
  const Plan split = make_plan(job, devices, host_budget(options.host_memory, host));
  for (const std::string& notice : split.notices) notify(options.on_notice, notice);
  return explain(job, split, plan_options.format);
}

}  // namespace ctrecon
