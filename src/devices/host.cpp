#include "devices/host.hpp"

#include <fmt/core.h>

#include <fstream>

#include "base/box.hpp"
#include "base/sample_type.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

}  // namespace

Device host_device() {
  const CgroupLimits limits;
  const Index bytes = host_memory_bytes(limits);
  return {.name = processor_name(),
          .free_bytes = bytes,
          .total_bytes = bytes,
          .processors = host_threads(limits),
          .entry = "cpu"};
}

void check_host_holds(Index floats, const char* what) {
  const Index bytes = host_memory_bytes();
  if (floats > bytes / kFloatBytes) {
    throw InputError(
        format_message("{} would take {} of host memory, but this process may have {}; use a coarser grid with "
                       "`voxel_size`, or a machine with more memory",
                       what, format_bytes(floats * kFloatBytes), format_bytes(bytes)));
  }
}

Index host_budget(Index asked, const Device& host) {
  if (asked < 0) throw InputError("the host memory limit is negative; give a size, or 0 for the default");
  return asked > 0 ? asked : host.total_bytes / 2;
}

}  // namespace ctrecon
