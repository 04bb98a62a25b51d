#include "watched_process.hpp"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <thread>

#include "base/stopwatch.hpp"
#include "base/units.hpp"
#include "ctrecon/errors.hpp"
#include "devices/gpus.hpp"
#include "files/posix_file.hpp"

namespace ctrecon::bench {
namespace {

/// Returns a process's peak resident memory from /proc. A child's rusage is of no use, as it starts at the parent's
/// peak.
Index resident_peak(pid_t process) {
  std::ifstream status(fmt::format("/proc/{}/status", process));
  Index peak = 0;
  for (std::string word; status >> word;) {
    if (Index kib = 0; (word == "VmHWM:" || word == "VmRSS:") && status >> kib) peak = std::max(peak, kib * kKiB);
  }
  return peak;
}

pid_t spawn(std::vector<std::string>& command) {
  std::vector<char*> words(command.size() + 1);
  std::ranges::transform(command, words.begin(), [](std::string& word) { return word.data(); });
  pid_t process = 0;
  if (const int error = ::posix_spawn(&process, words[0], nullptr, nullptr, words.data(), environ); error != 0) {
    throw Error(fmt::format("cannot run {}: {}", command[0], system_message(error)));
  }
  return process;
}

}  // namespace

Timing run_watched(std::vector<std::string> command, bool watch_gpu) {
  const Machine machine = watch_gpu ? cuda::list_gpus() : Machine{};
  const std::unique_ptr<Backend> gpu = machine.devices.empty() ? nullptr : cuda::open({machine.devices[0]});
  const Index free_before = gpu ? gpu->free_bytes() : 0;
  Timing timing;
  const Stopwatch stopwatch;
  const pid_t process = spawn(command);
  int status = -1;
  while (::waitpid(process, &status, WNOHANG) == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    timing.peak_host_bytes = std::max(timing.peak_host_bytes.value_or(0), resident_peak(process));
    if (gpu) timing.peak_gpu_bytes = std::max(timing.peak_gpu_bytes.value_or(0), free_before - gpu->free_bytes());
  }
  timing.seconds = stopwatch.seconds();
  if (status != 0) throw Error(command[0] + " failed");
  return timing;
}

}  // namespace ctrecon::bench
