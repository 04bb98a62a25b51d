#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench_scan.hpp"
#include "ctrecon/fdk.hpp"
#include "ctrecon/vector.hpp"
#include "fdk/kernel.hpp"
#include "reference/spots.hpp"
#include "workload.hpp"

namespace ctrecon::bench {

struct Timing {
  double seconds = 0;
  /// The peaks are measured only if the job runs as a process of its own.
  std::optional<Index> peak_host_bytes{};
  std::optional<Index> peak_gpu_bytes{};
};

/// A stage of a job, run on its own.
struct Stage {
  std::string name;
  double seconds;
};

struct Measurement {
  std::vector<Timing> timings;
  double updates;  ///< voxel updates in one timed run
  Index values_checked;
  reference::Deviation deviation;
  std::string kernel{};
  std::vector<Stage> stages{};
};

/// Holds a workload's data in one kind of place, such as GPU arrays or files, and times FDK on it.
class Bench {
 public:
  virtual ~Bench() = default;
  virtual Scan scan() const = 0;
  /// Returns the scan's line integrals, computed independently in float64.
  virtual reference::LineIntegrals line_integrals() const = 0;
  /// Times whole jobs. Each must overwrite the earlier result.
  virtual std::vector<Timing> run(const FdkOptions& options, int repeats) = 0;
  /// Call it after the last job has been checked, because it may discard that job's result.
  virtual std::vector<Stage> time_stages() { return {}; }
  /// Returns the name of the last job's kernel, or an empty string if it is not known.
  virtual std::string kernel() const { return {}; }
  virtual float value_at(const reference::Voxel& voxel) const = 0;
  /// Returns the most by which storing a voxel as an integer has changed its value.
  virtual double rounding_error() const { return 0; }
};

/// Times FDK between existing float32 arrays, in pageable host memory or on a GPU. An untimed call comes first.
std::unique_ptr<Bench> array_bench(const Workload& workload, const Place& place, Kernel kernel_limit);

/// Times the whole command with --no-sync, from uint16 counts in the page cache to an HDF5 volume. That is uint16
/// with an automatic window if the scan is a folder of TIFFs, and float32 otherwise. All files are in `folder`.
std::unique_ptr<Bench> file_bench(const Workload& workload, const std::filesystem::path& folder, ScanForm form);

}  // namespace ctrecon::bench
