#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/units.hpp"
#include "ctrecon/run.hpp"
#include "devices/device_set.hpp"
#include "devices/machine_file.hpp"
#include "devices/nvidia_smi.hpp"

namespace ctrecon {
namespace {

std::string as_text(const Device& device) {
  std::string text = fmt::format("{:<4} {}\n", device.entry, device.name);
  const auto line = [&](const char* name, const std::string& value) {
    text += fmt::format("     {:<16} {}\n", name, value);
  };
  if (!device.problem.empty()) {
    line(device.busy ? "busy" : "cannot be used", device.problem);
  } else {
    line("speed", fmt::format("{:.4g} GUPS", device.speed));
    line("memory", device.gpu ? format_bytes(device.free_bytes) + " free of " + format_bytes(device.total_bytes)
                              : format_bytes(device.total_bytes));
  }
  if (!device.gpu) {
    line("threads", std::to_string(device.processors));
    return text;
  }
  line("multiprocessors", fmt::format("{}, compute capability {}", device.processors, device.compute_capability));
  line("textures", fmt::format("{} layered, {} 3D", fmt::join(device.max_texture_layered, " x "),
                               fmt::join(device.max_texture_3d, " x ")));
  if (device.problem.empty()) {
    line("L2 cache", format_bytes(device.cache_bytes));
    line("float64", fmt::format("1/{:.0f} of float32", 1 / device.double_speed));
    line("link", fmt::format("{:.3g} GB/s from the host", device.link_bytes_per_second / 1e9));
  }
  if (device.has_watchdog) line("watchdog", "the driver ends long kernels, as for a display");
  if (device.numa_node) line("NUMA node", std::to_string(*device.numa_node));
  line("number",
       fmt::format("{} in CUDA and ctrecon{}", *device.gpu,
                   device.nvidia_smi_index ? fmt::format(", {} in nvidia-smi", *device.nvidia_smi_index) : ""));
  line("UUID", device.uuid);
  line("PCI address", device.pci_address);
  return text;
}

std::string as_text(const Machine& machine) {
  std::string text = machine.without_gpus.empty() ? "" : fmt::format("No GPU: {}.\n", machine.without_gpus);
  for (const Device& device : machine.devices) text += as_text(device);
  return text;
}

}  // namespace

std::string describe_devices(Format format) {
  Machine machine = this_machine();
  std::vector<Choice> all;
  all.reserve(machine.devices.size());
  for (const Device& device : machine.devices) all.push_back({device});
  DeviceSet devices(all);
  devices.measure_speeds();
  machine.devices = devices.describe();
  add_nvidia_smi_indices(machine.devices);

  switch (format) {
    case Format::text: return as_text(machine);
    case Format::json: return machine_as_json(machine);
  }
  __builtin_unreachable();
}

}  // namespace ctrecon
