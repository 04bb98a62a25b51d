#include "devices/device_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "base/number_text.hpp"
#include "ctrecon/errors.hpp"
#include "ctrecon/run.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

constexpr std::size_t kMaxEntries = 256;
constexpr Index kMaxThreads = 4096;

std::vector<std::string_view> split_and_trim(std::string_view text, char separator) {
  std::vector<std::string_view> fields;
  while (true) {
    const std::size_t end = text.find(separator);
    std::string_view field = text.substr(0, end);
    while (field.starts_with(' ')) field.remove_prefix(1);
    while (field.ends_with(' ')) field.remove_suffix(1);
    fields.push_back(field);
    if (end == std::string_view::npos) return fields;
    text.remove_prefix(end + 1);
  }
}

[[noreturn]] void refuse(std::string_view entry, const std::string& why) {
  throw UnusableDevices(
      format_message("cannot use the device '{}' (from `devices` or CTRECON_DEVICES): {}", entry, why));
}

/// A MIG instance also answers to its UUID with GPU- in front, which is how the first release named it.
bool has_uuid(const Device& device, std::string_view start) {
  return device.uuid.starts_with(start) ||
         (device.uuid.starts_with("MIG-") && ("GPU" + device.uuid.substr(3)).starts_with(start));
}

const Device& find_device(std::string_view name, std::string_view entry, const Machine& machine) {
  const std::optional<Index> index = to_number<Index>(name);
  if (name != "cpu" && !index && !name.starts_with("GPU-") && !name.starts_with("MIG-")) {
    refuse(entry, "write a GPU's index, its UUID (GPU-... or MIG-...) or cpu, as in 0:memory=8GiB,1,cpu");
  }
  const auto numbered =
      std::ranges::find_if(machine.numbers, [&](const auto& card) { return card.first == index; });
  const auto named = [&](const Device& device) {
    if (!device.gpu) return name == "cpu";
    if (!index) return has_uuid(device, name);
    if (machine.numbers.empty()) return *index == *device.gpu;
    return numbered != machine.numbers.end() && numbered->second == device.uuid;
  };
  const auto matches = std::ranges::count_if(machine.devices, named);
  if (matches == 1) return *std::ranges::find_if(machine.devices, named);
  if (matches > 1) refuse(entry, "several devices match it; write more of the UUID");
  if (name == "cpu") refuse(entry, "the machine description has no CPU");
  if (numbered != machine.numbers.end()) refuse(entry, fmt::format("CUDA no longer finds {}", numbered->second));
  const auto gpus =
      std::ranges::count_if(machine.devices, [](const Device& device) { return device.gpu.has_value(); });
  if (gpus == 0)
    refuse(entry, format_message("there is no usable GPU ({}); use `devices=cpu`", machine.without_gpus));
  if (name.starts_with("MIG-")) {
    refuse(entry,
           "CUDA shows this process no such MIG instance; put its whole name, from `nvidia-smi -L`, in "
           "CUDA_VISIBLE_DEVICES");
  }
  refuse(entry,
         fmt::format("there is no such GPU among the {} visible, which count from 0 within CUDA_VISIBLE_DEVICES; "
                     "`ctrecon devices` lists them",
                     gpus));
}

void use_processors(Device& device, Index count) {
  if (device.processors > 0)
    device.speed *= std::min(static_cast<double>(count) / static_cast<double>(device.processors), 1.0);
  device.processors = count;
}

/// Applies one limit, such as "memory=8GiB". Returns whether it sets the entry's number of processors.
bool apply_limit(std::string_view limit, Device& device) {
  const std::vector<std::string_view> sides = split_and_trim(limit, '=');
  const std::string_view key = sides.size() == 2 ? sides[0] : "";
  const auto count = [&](Index least, Index most = kUnlimited) {
    const std::optional<Index> value = to_number<Index>(sides[1]);
    if (!value || *value < least)
      refuse(device.entry, fmt::format("{}= takes a whole number from {} up", key, least));
    return std::min(*value, most);
  };
  if (key == "memory") {
    try {
      device.memory_cap = parse_size(sides[1]);
    } catch (const InputError& error) {
      refuse(device.entry, error.what());
    }
  } else if (key == "texture") {
    for (Index& extent : device.max_texture_layered) extent = count(1, extent);
    for (Index& extent : device.max_texture_3d) extent = count(1, extent);
  } else if (key == "threads" && !device.gpu) {
    use_processors(device, count(1, kMaxThreads));
    return true;
  } else if (key == "sms" && device.gpu) {
    const Index wanted = count(kMultiprocessorGroup);
    if (device.processors == 0) refuse(device.entry, "sms= needs \"multiprocessors\" in the machine description");
    if (wanted >= device.processors) return false;
    use_processors(device, wanted / kMultiprocessorGroup * kMultiprocessorGroup);
    return true;
  } else {
    refuse(device.entry, fmt::format("'{}' is not a limit; write memory=SIZE, texture=N or {}=N", limit,
                                     device.gpu ? "sms" : "threads"));
  }
  return false;
}

}  // namespace

bool may_name_a_gpu(std::string_view list) {
  return !std::ranges::all_of(split_and_trim(list, ','),
                              [](std::string_view entry) { return split_and_trim(entry, ':')[0] == "cpu"; });
}

std::vector<Choice> choose_devices(std::string_view list, const Machine& machine) {
  const std::vector<std::string_view> entries = split_and_trim(list, ',');
  if (entries.size() > kMaxEntries)
    refuse(entries.back(), fmt::format("a list has at most {} entries", kMaxEntries));
  std::vector<Choice> choices;
  std::vector<std::size_t> cpus_without_a_count;
  std::map<int, Index> multiprocessors_taken;
  for (const std::string_view entry : entries) {
    const std::vector<std::string_view> fields = split_and_trim(entry, ':');
    Choice choice{find_device(fields[0], entry, machine)};
    Device& device = choice.device;
    device.entry = entry;
    bool counted = false;
    for (const std::string_view limit : std::span(fields).subspan(1)) counted |= apply_limit(limit, device);
    if (device.gpu && counted) {
      choice.first_multiprocessor = multiprocessors_taken[*device.gpu];
      multiprocessors_taken[*device.gpu] += device.processors;
    }
    if (!device.gpu && !counted) cpus_without_a_count.push_back(choices.size());
    choices.push_back(choice);
  }
  // CPU entries without threads= share the cores that are left once each GPU has one core to feed it.
  const auto gpus =
      std::ranges::count_if(choices, [](const Choice& choice) { return choice.device.gpu.has_value(); });
  for (const std::size_t i : cpus_without_a_count) {
    Device& device = choices[i].device;
    use_processors(device, std::max<Index>((device.processors - gpus) / std::ssize(cpus_without_a_count), 1));
  }
  return choices;
}

std::vector<Device> as_separate_devices(std::vector<Choice> choices) {
  std::map<int, std::vector<Choice*>> by_card;
  for (Choice& choice : choices) {
    if (choice.device.gpu && choice.device.problem.empty()) by_card[*choice.device.gpu].push_back(&choice);
  }
  for (auto& [card, entries] : by_card) {
    const auto whole_card =
        std::ranges::count_if(entries, [](Choice* choice) { return !choice->first_multiprocessor; });
    // The entries are served from the lowest cap up, and each may take an equal part of the memory that is left.
    std::ranges::stable_sort(entries, {}, [](Choice* choice) { return choice->device.memory_cap; });
    Index free = entries.front()->device.free_bytes;
    Index total = entries.front()->device.total_bytes;
    Index waiting = std::ssize(entries);
    for (Choice* choice : entries) {
      Device& device = choice->device;
      device.free_bytes = free / waiting;
      device.total_bytes = total / waiting--;
      free -= std::min(device.free_bytes, device.memory_cap);
      total -= std::min(device.total_bytes, device.memory_cap);
      if (!choice->first_multiprocessor) device.speed /= static_cast<double>(whole_card);
    }
  }
  std::vector<Device> devices(choices.size());
  std::ranges::transform(choices, devices.begin(), &Choice::device);
  return devices;
}

}  // namespace ctrecon
