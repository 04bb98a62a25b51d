#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ctrecon/fdk.hpp"
#include "ctrecon/vector.hpp"
#include "fdk/kernel.hpp"
#include "reference/spots.hpp"
#include "workload.hpp"

namespace ctrecon::bench {

struct Timing {
  double seconds = 0;
  /// Measured where the job is a process of its own.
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
  double updates;  ///< of one timed run
  Index values_checked;
  reference::Deviation deviation;
  std::string kernel{};
  std::vector<Stage> stages{};
};

/// A workload's data in one kind of place.
class Bench {
 public:
  virtual ~Bench() = default;
  virtual Scan scan() const = 0;
  /// What the scan stands for, computed afresh in float64.
  virtual reference::LineIntegrals line_integrals() const = 0;
  /// Times whole jobs, each of which must overwrite what was there.
  virtual std::vector<Timing> run(const FdkOptions& options, int repeats) = 0;
  virtual std::vector<Stage> time_stages() const { return {}; }
  /// Of the last job. The kernel is empty if it is not known.
  virtual std::string kernel() const { return {}; }
  virtual float value_at(const reference::Voxel& voxel) const = 0;
};

/// Float32 arrays that exist already: pageable ones, or ones on GPU 0. An untimed call comes first.
std::unique_ptr<Bench> array_bench(const Workload& workload, Place place, Kernel kernel_limit);

/// The whole command, from uint16 counts in the page cache to a volume file, both in `folder`, with --no-sync.
std::unique_ptr<Bench> file_bench(const Workload& workload, const std::filesystem::path& folder, bool gzip);

}  // namespace ctrecon::bench
