#include "batch/dispatcher.hpp"

#include <algorithm>

namespace ctrecon::batch {

void Dispatcher::add(std::size_t job, Needs needs) {
  jobs_[job] = {std::move(needs)};
  waiting_.push_back(job);
}

bool Dispatcher::is_retired(std::size_t device) const {
  const auto keeps_failing = [](const DeviceState& state) {
    return state.is_lost || state.failed_jobs.size() >= kFailuresToRetire;
  };
  return keeps_failing(devices_[device]) && !std::ranges::all_of(devices_, keeps_failing);
}

Index Dispatcher::free_slots(std::size_t device) const {
  return slots_ - devices_[device].slots_in_use - std::ssize(devices_[device].retry_times);
}

/// Returns the devices on which the job fits. It avoids devices that have failed, as long as others are left.
std::vector<std::size_t> Dispatcher::candidates(const JobState& job) const {
  std::vector<std::size_t> devices;
  for (std::size_t device = 0; device < devices_.size(); ++device) {
    if (job.needs.width != Width::one_device || job.needs.seconds_on[device] >= 0) devices.push_back(device);
  }
  const auto avoid = [&](auto is_worse) {
    if (!std::ranges::all_of(devices, is_worse)) std::erase_if(devices, is_worse);
  };
  avoid([&](std::size_t device) { return is_lost(device); });
  avoid([&](std::size_t device) { return is_retired(device); });
  avoid([&](std::size_t device) { return job.failed_on.contains(device); });
  avoid([&](std::size_t device) { return job.suspects.contains(device); });
  return devices;
}

std::optional<Grant> Dispatcher::place(const JobState& job, double waiting_seconds) const {
  std::vector<std::size_t> devices = candidates(job);
  const auto on_each_device = [&](Index slots) -> std::optional<Grant> {
    if (std::ranges::any_of(devices, [&](std::size_t device) { return free_slots(device) < slots; }))
      return std::nullopt;
    return Grant{devices, slots};
  };
  switch (job.needs.width) {
    case Width::one_device: break;
    case Width::all_devices: return on_each_device(1);
    case Width::alone: return on_each_device(slots_);
  }
  // A slow device must not get a job that it would finish long after the other devices have done all other jobs.
  constexpr double kSecondsThatDoNotMatter = 2;
  const auto seconds_on = [&](std::size_t device) { return job.needs.seconds_on[device]; };
  const double most = std::max(2 * seconds_on(std::ranges::min(devices, {}, seconds_on)), waiting_seconds) +
                      kSecondsThatDoNotMatter;
  std::erase_if(devices, [&](std::size_t device) { return free_slots(device) < 1 || seconds_on(device) > most; });
  if (devices.empty()) return std::nullopt;
  return Grant{{std::ranges::min(
      devices, {}, [&](std::size_t device) { return std::pair(-free_slots(device), seconds_on(device)); })}};
}

std::optional<Attempt> Dispatcher::next(double now) {
  for (DeviceState& device : devices_)
    std::erase_if(device.retry_times, [&](double until) { return until <= now; });
  double waiting_seconds = 0;
  for (const std::size_t job : waiting_) waiting_seconds += fleet_seconds(jobs_[job].needs);
  for (auto job = waiting_.begin(); job != waiting_.end(); ++job) {
    if (jobs_[*job].retry_time > now) continue;
    if (const std::optional<Grant> grant = place(jobs_[*job], waiting_seconds)) {
      for (const std::size_t device : grant->devices) devices_[device].slots_in_use += grant->slots;
      Attempt attempt{*job, *grant};
      waiting_.erase(job);
      return attempt;
    }
    // No job may overtake one that waits for several devices. Small jobs would otherwise take the slots one by one,
    // and the large job would never start.
    if (jobs_[*job].needs.width != Width::one_device) break;
  }
  return std::nullopt;
}

bool Dispatcher::end(const Attempt& attempt, Ending ending, std::optional<std::size_t> culprit, double now) {
  JobState& job = jobs_[attempt.job];
  const std::vector<std::size_t>& used = attempt.grant.devices;
  for (const std::size_t device : used) {
    devices_[device].slots_in_use -= attempt.grant.slots;
    if (ending == Ending::done) devices_[device].failed_jobs.clear();
  }
  if (ending == Ending::done && job.suspects.size() == 1 && std::ranges::count(used, *job.suspects.begin()) == 0)
    devices_[*job.suspects.begin()].failed_jobs.insert(attempt.job);
  bool counts_as_attempt = ending != Ending::busy;
  switch (ending) {
    case Ending::done:
    case Ending::bad_input: return false;
    case Ending::busy:
      if (job.needs.width == Width::one_device) {
        devices_[used[0]].retry_times.push_back(now + devices_[used[0]].backoff.next());
      } else {
        job.retry_time = now + job.backoff.next();
      }
      break;
    case Ending::device_failed:
      if (used.size() == 1 || culprit.value_or(used.size()) < used.size()) {
        const std::size_t device = used[used.size() == 1 ? 0 : *culprit];
        job.failed_on.insert(device);
        devices_[device].failed_jobs.insert(attempt.job);
      } else {
        job.suspects = {used.begin() + (job.suspects.empty() ? std::ssize(used) / 2 : 0), used.end()};
      }
      break;
    case Ending::device_lost: {
      const std::size_t device = used[std::min(culprit.value_or(0), used.size() - 1)];
      devices_[device].is_lost = true;
      // The lost card explains an earlier failure that had no known culprit.
      job.suspects.clear();
      // A job that has nowhere else to go uses up its attempts, so that the batch ends.
      counts_as_attempt = std::ranges::count(candidates(job), device) > 0;
      break;
    }
    case Ending::other_failure: break;
  }
  if (!counts_as_attempt || ++job.failures < kMaxAttempts) {
    waiting_.push_front(attempt.job);
    return true;
  }
  // A job that fails wherever it runs says nothing about any device.
  if (job.failed_on.size() > 1) {
    for (DeviceState& device : devices_) device.failed_jobs.erase(attempt.job);
  }
  return false;
}

}  // namespace ctrecon::batch
