#include "devices/device_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/notice.hpp"
#include "base/thread_placement.hpp"
#include "base/thread_pool.hpp"
#include "cpu/cpu_backend.hpp"
#include "devices/gpus.hpp"
#include "devices/host.hpp"
#include "options/messages.hpp"

namespace ctrecon {
namespace {

/// Runs `step`, and returns whether it succeeded. A failure of the device is recorded as the device's problem.
template <class Step>
bool try_on(Device& device, Step step) {
  try {
    step();
    return true;
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    device.problem = error.what();
    device.busy = dynamic_cast<const DevicesBusy*>(&error) || dynamic_cast<const OutOfMemory*>(&error);
    return false;
  }
}

GpuNumbers& numbers_in_this_process() {
  static GpuNumbers numbers;
  return numbers;
}

}  // namespace

void confine_process_to(const GpuNumbers& cards) {
  std::string visible;
  for (const auto& [index, uuid] : cards) visible += (visible.empty() ? "" : ",") + uuid;
  ::setenv("CUDA_VISIBLE_DEVICES", visible.c_str(), /*overwrite=*/1);
  numbers_in_this_process() = cards;
}

Machine this_machine() {
  Machine machine = cuda::list_gpus();
  machine.devices.push_back(host_device());
  machine.numbers = numbers_in_this_process();
  return machine;
}

std::vector<Choice> choose_on_this_machine(const std::string& list) {
  return choose_devices(list, may_name_a_gpu(list) ? this_machine() : Machine{{host_device()}});
}

std::vector<Choice> default_choices(const Machine& machine) {
  std::vector<Choice> choices;
  for (const Device& device : machine.devices) {
    if (device.gpu) choices.push_back({device});
  }
  if (choices.empty()) choices.push_back({machine.devices.front()});
  return choices;
}

DeviceSet::DeviceSet(std::vector<Choice> choices) { open(std::move(choices)); }

DeviceSet::DeviceSet(const std::string& list, const NoticeCallback& on_notice) {
  const char* const variable = std::getenv("CTRECON_DEVICES");
  const std::string named = list.empty() && variable != nullptr ? variable : list;
  if (named.empty()) {
    open_default(this_machine(), on_notice);
  } else {
    open(choose_on_this_machine(named));
  }
}

DeviceSet::DeviceSet(const Machine& machine, const NoticeCallback& on_notice) { open_default(machine, on_notice); }

void DeviceSet::open_default(const Machine& machine, const NoticeCallback& on_notice) {
  open(default_choices(machine));
  // A busy GPU counts as usable: the user would rather wait than have the CPU take a hundred times as long.
  std::string why = machine.without_gpus;
  for (const Choice& choice : choices_) {
    if (!choice.device.gpu) continue;
    if (choice.device.problem.empty() || choice.device.busy) return;
    why += fmt::format("{}{}: {}", why.empty() ? "" : "; ", choice.device.label(), choice.device.problem);
  }
  if (machine.is_broken || choices_.front().device.gpu) {
    throw UnusableDevices(
        format_message("no GPU can be used ({}); repair that, or accept a far slower run with `devices=cpu`", why));
  }
  notify(on_notice, fmt::format("{}, as there is no usable GPU ({})", kUsingTheCpu, why));
}

void DeviceSet::open(std::vector<Choice> choices) {
  listed_ = std::move(choices);
  reopen();
}

void DeviceSet::reopen() {
  choices_ = listed_;
  backends_.clear();
  backends_.resize(choices_.size());
  // Starting a card takes some tenths of a second, so all cards start in parallel.
  ThreadPool(std::ssize(choices_) - 1).for_each(std::ssize(choices_), [this](Index i) {
    Choice& choice = choices_[i];
    if (!choice.device.problem.empty()) return;
    try_on(choice.device,
           [&] { backends_[i] = choice.device.gpu ? cuda::open(choice) : cpu::open(choice.device); });
  });
}

bool DeviceSet::any_busy() const {
  return std::ranges::any_of(choices_, [](const Choice& choice) { return choice.device.busy; });
}

void DeviceSet::measure_speeds() {
  // The trials run on a thread of their own. On the caller's thread, an earlier CUDA error that the caller has
  // already handled would look like a failure of the trial.
  ThreadPool(1)
      .submit([this] {
        std::map<int, const Device*> timed_on_card;
        for (std::size_t i = 0; i < size(); ++i) {
          Device& device = choices_[i].device;
          const auto measure = [&] {
            // The shares of a card are as fast as their multiprocessors, so only the first is timed.
            if (const auto timed = timed_on_card.find(device.gpu.value_or(-1)); timed != timed_on_card.end()) {
              const Device& other = *timed->second;
              device.speed =
                  other.speed * static_cast<double>(device.processors) / static_cast<double>(other.processors);
              device.link_bytes_per_second = other.link_bytes_per_second;
              return;
            }
            run_near(device.numa_node);
            device.speed = backends_[i]->measure_speed();
            if (!device.gpu) return;
            device.link_bytes_per_second = backends_[i]->measure_link();
            timed_on_card.emplace(*device.gpu, &device);
          };
          if (backends_[i] && !try_on(device, measure)) backends_[i].reset();
        }
      })
      .get();
}

std::vector<Device> DeviceSet::describe() const {
  std::vector<Choice> choices = choices_;
  for (std::size_t i = 0; i < size(); ++i) {
    Device& device = choices[i].device;
    if (!backends_[i]) continue;
    try_on(device, [&] { device.free_bytes = backends_[i]->free_bytes(); });
    device.shared_bytes = backends_[i]->shared_bytes();
  }
  return as_separate_devices(std::move(choices));
}

}  // namespace ctrecon
