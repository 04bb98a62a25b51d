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

/// Says whether a description is plain text or JSON.
enum class Format { text, json };

/// Takes the finished fraction of a job, several times a second, on the calling thread.
/// Return false to stop the job, which then throws Cancelled.
using ProgressCallback = std::function<bool(double fraction)>;

/// Takes one sentence that the user should see, on the calling thread. If the callback is empty, the sentence goes
/// to standard error.
using NoticeCallback = std::function<void(std::string_view message)>;

/// Reports what one entry of the device list did.
struct DeviceReport {
  std::string name;
  Index parts = 0;
  /// The fraction of the output that this device computed, from 0 to 1.
  double share = 0;
  /// The kernels that FDK chose on a GPU, such as "quarter-turn". For other jobs and devices the text is empty.
  std::string kernel{};
};

enum class Outcome {
  done,
  already_done,  ///< Output::resume found the output complete
  shard_done,    ///< the output waits for other shards
};

/// Reports where the time of a job went, in seconds. Reading, computing and writing overlap. Each of those three
/// times comes from the device that spent the longest on that activity.
struct RunReport {
  double seconds = 0;
  /// The time for checking the job, starting the devices, planning and allocating.
  double setup_seconds = 0;
  double read_seconds = 0;
  double compute_seconds = 0;
  double write_seconds = 0;
  /// The time spent waiting for the disk.
  double sync_seconds = 0;
  std::vector<DeviceReport> devices{};
  /// The redundancy weights that FDK chose, such as "short scan over 205 degrees".
  std::string weights{};
  Outcome outcome = Outcome::done;
  /// The number of voxels or pixels that this run computed.
  Index values = 0;
};

/// Returns the number of bytes in a size such as "512MiB", "1.5GiB", "8GB" or "4096". Throws InputError.
Index parse_size(std::string_view text);

/// Describes the GPUs and the CPU of this machine, with their memory, limits and measured speed. The JSON form is a
/// machine description for PlanOptions.
std::string describe_devices(Format format = Format::text);

}  // namespace ctrecon
#pragma GCC visibility pop
