#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "ctrecon/array.hpp"

#pragma GCC visibility push(default)
namespace ctrecon {

enum class Precision {
  fast,   ///< as accurate as hardware texture filtering
  exact,  ///< interpolates in float32
};

/// How a description is written.
enum class Format { text, json };

/// Takes the finished fraction of a job, several times a second, on the calling thread.
/// Return false to stop the job, which then throws Cancelled.
using ProgressCallback = std::function<bool(double fraction)>;

/// Takes one sentence that the user should see, on the calling thread. If empty, it goes to standard error.
using NoticeCallback = std::function<void(std::string_view message)>;

/// What one entry of the device list did.
struct DeviceReport {
  std::string name;
  Index parts = 0;
  double share = 0;      ///< of the output, 0 to 1
  std::string kernel{};  ///< those that FDK chose on a GPU, such as "quarter-turn"; else empty
};

enum class Outcome {
  done,
  already_done,  ///< Output::resume found the output complete
  shard_done,    ///< the output waits for other shards
};

/// Where the time went, in seconds. Reading, computing and writing overlap; each is that of the device which
/// spent the longest on it.
struct RunReport {
  double seconds = 0;
  double setup_seconds = 0;  ///< checking, starting the devices, planning and allocating
  double read_seconds = 0;
  double compute_seconds = 0;
  double write_seconds = 0;
  double sync_seconds = 0;  ///< waiting for the disk
  std::vector<DeviceReport> devices{};
  std::string weights{};  ///< those that FDK chose, such as "short scan over 205 degrees"
  Outcome outcome = Outcome::done;
  Index values = 0;  ///< the voxels or pixels that this run computed
};

/// Bytes in a size such as "512MiB", "1.5GiB", "8GB" or "4096". Throws InputError.
Index parse_size(std::string_view text);

/// The GPUs and the CPU of this machine, with their memory, limits and measured speed.
/// The JSON form is a machine description for PlanOptions.
std::string describe_devices(Format format = Format::text);

}  // namespace ctrecon
#pragma GCC visibility pop
